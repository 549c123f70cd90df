#include "gpu/math/rigid.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

// Admits matrices printed to three decimals.
constexpr double kTolerance = 5e-3;

double distance_from_orthonormal(const Mat3<double>& m) {
  const Mat3<double> product = m * m.transposed();
  const Mat3<double> identity;
  return std::max(
      {norm(product.x - identity.x), norm(product.y - identity.y), norm(product.z - identity.z)});
}

// Averaging a matrix with its inverse transpose converges quadratically on its polar factor.
Mat3<double> nearest_rotation(Mat3<double> m) {
  for (int round = 0; round < 4; ++round) {
    const Mat3<double> other = AffineMap{m}.normal_map();
    m = {(m.x + other.x) / 2, (m.y + other.y) / 2, (m.z + other.z) / 2};
  }
  return m;
}

}  // namespace

Mat3<double> AffineMap::normal_map() const {
  const auto& [x, y, z] = linear;
  const double scale = determinant() != 0 ? 1 / determinant() : 0;
  return {cross(y, z) * scale, cross(z, x) * scale, cross(x, y) * scale};
}

AffineMap affine_from_matrix(std::span<const double> m, const char* name) {
  if (m.size() != 16) {
    throw InvalidArgument(fmt::format("{} has {} numbers; a 4x4 matrix has 16", name, m.size()));
  }
  if (!std::ranges::all_of(m, [](double value) { return std::isfinite(value); })) {
    throw InvalidArgument(fmt::format("{} holds a number that is not finite", name));
  }
  if (norm(Vec3d{m[12], m[13], m[14]}) + std::abs(m[15] - 1) > 1e-6) {
    throw InvalidArgument(
        fmt::format("the last row of {} must be 0 0 0 1; is the matrix transposed?", name));
  }
  return {{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}}, {m[3], m[7], m[11]}};
}

Pose pose_from_matrix(std::span<const double> matrix, const char* name) {
  const AffineMap map = affine_from_matrix(matrix, name);
  if (!(distance_from_orthonormal(map.linear) <= kTolerance && map.determinant() > 0)) {
    throw InvalidArgument(fmt::format(
        "{} is not a rigid motion: its 3x3 block, of determinant {:.4g}, scales, shears or mirrors",
        name, map.determinant()));
  }
  return {nearest_rotation(map.linear), map.translation};
}

std::array<double, 16> matrix_of(const Pose& pose) {
  const auto& [r, t] = pose;
  return {r.x.x, r.x.y, r.x.z, t.x, r.y.x, r.y.y, r.y.z, t.y, r.z.x, r.z.y, r.z.z, t.z, 0, 0, 0, 1};
}

}  // namespace pointserve::gpu
