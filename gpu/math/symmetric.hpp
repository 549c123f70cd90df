#pragma once

// Small symmetric matrices. Eigen's solvers do not compile for the device, so these stand in.

#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

template <class T>
struct Sym3 {
  T xx{}, xy{}, xz{}, yy{}, yz{}, zz{};

  POINTSERVE_HD static Sym3 outer(Vec3<T> v) {
    return {v.x * v.x, v.x * v.y, v.x * v.z, v.y * v.y, v.y * v.z, v.z * v.z};
  }
  POINTSERVE_HD static Sym3 diagonal(T value) { return {value, 0, 0, value, 0, value}; }

  POINTSERVE_HD Vec3<T> row_x() const { return {xx, xy, xz}; }
  POINTSERVE_HD Vec3<T> row_y() const { return {xy, yy, yz}; }
  POINTSERVE_HD Vec3<T> row_z() const { return {xz, yz, zz}; }
  POINTSERVE_HD T trace() const { return xx + yy + zz; }
  POINTSERVE_HD T determinant() const { return dot(row_x(), cross(row_y(), row_z())); }

  POINTSERVE_HD Sym3 operator+(const Sym3& b) const {
    return {xx + b.xx, xy + b.xy, xz + b.xz, yy + b.yy, yz + b.yz, zz + b.zz};
  }
  POINTSERVE_HD Sym3 operator*(T s) const {
    return {xx * s, xy * s, xz * s, yy * s, yz * s, zz * s};
  }
  POINTSERVE_HD Sym3 operator-(const Sym3& b) const { return *this + b * T{-1}; }
  POINTSERVE_HD Vec3<T> operator*(Vec3<T> v) const {
    return {dot(row_x(), v), dot(row_y(), v), dot(row_z(), v)};
  }

  POINTSERVE_HD Sym3 inverse() const {
    const Vec3<T> a = cross(row_y(), row_z());
    const Vec3<T> b = cross(row_z(), row_x());
    const Vec3<T> c = cross(row_x(), row_y());
    return Sym3{a.x, a.y, a.z, b.y, b.z, c.z} * (1 / dot(row_x(), a));
  }
};

struct EigenPair {
  double value;
  Vec3d vector;  // Of unit length.
};

template <class T>
POINTSERVE_HD Vec3<T> longer(Vec3<T> a, Vec3<T> b) {
  return squared_norm(a) >= squared_norm(b) ? a : b;
}

// The smallest eigenvalue of a covariance, and its direction. Where several directions tie, as for
// points on a line or in one place, it is one of them.
POINTSERVE_HD EigenPair smallest_eigenpair(const Sym3<double>& covariance) {
  const double scale = covariance.trace();
  if (!(scale > 0 && std::isfinite(scale))) return {0, {0, 0, 1}};
  const Sym3<double> m = covariance * (1 / scale);

  // The roots of the characteristic cubic, in trigonometric form.
  const Sym3<double> centred = m - Sym3<double>::diagonal(1.0 / 3);
  const double spread = std::sqrt((squared_norm(centred.row_x()) + squared_norm(centred.row_y()) +
                                   squared_norm(centred.row_z())) /
                                  6);
  if (spread < 1e-12) return {scale / 3, {0, 0, 1}};
  const double cosine = lesser(greater((centred * (1 / spread)).determinant() / 2, -1.0), 1.0);
  constexpr double kThirdOfTurn = 2.0943951023931954923;
  const double value = 1.0 / 3 + 2 * spread * std::cos(std::acos(cosine) / 3 + kThirdOfTurn);

  // The direction is at right angles to every row of m - value.
  const Sym3<double> singular = m - Sym3<double>::diagonal(value);
  const Vec3d x = singular.row_x();
  const Vec3d y = singular.row_y();
  const Vec3d z = singular.row_z();
  Vec3d direction = longer(longer(cross(x, y), cross(y, z)), cross(z, x));
  if (squared_norm(direction) < 1e-20) {
    const Vec3d line = longer(longer(x, y), z);
    direction = longer(cross(line, Vec3d{1, 0, 0}), cross(line, Vec3d{0, 1, 0}));
  }
  return {greater(value, 0.0) * scale, direction / norm(direction)};
}

// Where entry (row, column) of a symmetric 6x6 matrix is, with its lower triangle stored by rows.
POINTSERVE_HD constexpr uint32_t packed_index(uint32_t row, uint32_t column) {
  return row >= column ? row * (row + 1) / 2 + column : column * (column + 1) / 2 + row;
}

inline constexpr uint32_t kPacked6x6 = 21;

// Solves A x = b in place of b, by LDL^T. Returns false unless the packed A is positive definite.
POINTSERVE_HD bool solve_6x6(double (&a)[kPacked6x6], double (&b)[6]) {
  bool definite = true;
  double reciprocals[6];
  POINTSERVE_UNROLL
  for (uint32_t k = 0; k < 6; ++k) {
    definite = definite && a[packed_index(k, k)] > 0;
    reciprocals[k] = 1 / a[packed_index(k, k)];
    POINTSERVE_UNROLL
    for (uint32_t row = k + 1; row < 6; ++row) {
      const double factor = a[packed_index(row, k)] * reciprocals[k];
      b[row] -= factor * b[k];
      POINTSERVE_UNROLL
      for (uint32_t column = k + 1; column <= row; ++column) {
        a[packed_index(row, column)] -= factor * a[packed_index(column, k)];
      }
    }
  }
  POINTSERVE_UNROLL
  for (int k = 5; k >= 0; --k) {
    POINTSERVE_UNROLL
    for (uint32_t row = k + 1; row < 6; ++row) b[k] -= a[packed_index(row, k)] * b[row];
    b[k] *= reciprocals[k];
    definite = definite && std::isfinite(b[k]);
  }
  return definite;
}

}  // namespace pointserve::gpu
