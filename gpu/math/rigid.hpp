#pragma once

#include <array>
#include <span>

#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

// A 3x3 matrix by rows; the identity by default.
template <class T>
struct Mat3 {
  Vec3<T> x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1};

  template <class U>
  POINTSERVE_HD Mat3<U> as() const {
    return {x.template as<U>(), y.template as<U>(), z.template as<U>()};
  }

  POINTSERVE_HD Mat3 transposed() const {
    return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}};
  }
  POINTSERVE_HD Vec3<T> operator*(Vec3<T> v) const { return {dot(x, v), dot(y, v), dot(z, v)}; }
  POINTSERVE_HD Mat3 operator*(const Mat3& b) const {
    const Mat3 columns = b.transposed();
    return {columns * x, columns * y, columns * z};
  }
};

// The rotation about `turn` by its length in radians.
POINTSERVE_HD Mat3<double> rotation_by(Vec3d turn) {
  const double angle = norm(turn);
  const Vec3d v = turn * (angle > 1e-12 ? std::sin(angle / 2) / angle : 0.5);
  const double w = std::cos(angle / 2);
  return {{1 - 2 * (v.y * v.y + v.z * v.z), 2 * (v.x * v.y - w * v.z), 2 * (v.x * v.z + w * v.y)},
          {2 * (v.x * v.y + w * v.z), 1 - 2 * (v.x * v.x + v.z * v.z), 2 * (v.y * v.z - w * v.x)},
          {2 * (v.x * v.z - w * v.y), 2 * (v.y * v.z + w * v.x), 1 - 2 * (v.x * v.x + v.y * v.y)}};
}

// The inverse of rotation_by, for turns of less than half a circle.
POINTSERVE_HD Vec3d turn_of(const Mat3<double>& r) {
  const Vec3d axis = Vec3d{r.z.y - r.y.z, r.x.z - r.z.x, r.y.x - r.x.y} / 2;
  const double sine = norm(axis);
  return sine > 1e-12 ? axis * (std::atan2(sine, (r.x.x + r.y.y + r.z.z - 1) / 2) / sine) : axis;
}

template <class T>
struct Rigid {
  Mat3<T> rotation;
  Vec3<T> translation;

  template <class U>
  POINTSERVE_HD Rigid<U> as() const {
    return {rotation.template as<U>(), translation.template as<U>()};
  }

  POINTSERVE_HD Vec3<T> operator*(Vec3<T> point) const { return rotation * point + translation; }
  POINTSERVE_HD Rigid operator*(const Rigid& b) const {
    return {rotation * b.rotation, *this * b.translation};
  }
  POINTSERVE_HD Rigid inverse() const {
    const Mat3<T> back = rotation.transposed();
    return {back, -(back * translation)};
  }
};

using Pose = Rigid<double>;

POINTSERVE_HD Pose shift_by(Vec3d offset) {
  return {{}, offset};
}

struct AffineMap {
  Mat3<double> linear;
  Vec3d translation;

  POINTSERVE_HD Vec3d operator*(Vec3d point) const { return linear * point + translation; }
  double determinant() const { return dot(linear.x, cross(linear.y, linear.z)); }
  // The inverse transpose, which keeps normals at right angles to their surfaces; zero if none.
  Mat3<double> normal_map() const;
};

// From a row-major 4x4 matrix. Throws InvalidArgument, which mentions `name`, if it is not one.
AffineMap affine_from_matrix(std::span<const double> matrix, const char* name);

// From a row-major 4x4 matrix. A rotation that rounding has left slightly off orthonormal becomes
// the nearest true one; anything else throws InvalidArgument, which mentions `name`.
Pose pose_from_matrix(std::span<const double> matrix, const char* name);
std::array<double, 16> matrix_of(const Pose& pose);

}  // namespace pointserve::gpu
