#pragma once

#include "gpu/math/rigid.hpp"
#include "gpu/math/symmetric.hpp"

namespace pointserve::gpu {

// A small motion: a rotation about a pivot, in radians, and then a translation.
struct Twist {
  double at[6] = {};

  POINTSERVE_HD static Twist of(Vec3d turn, Vec3d move) {
    return {{turn.x, turn.y, turn.z, move.x, move.y, move.z}};
  }

  POINTSERVE_HD Vec3d turn() const { return {at[0], at[1], at[2]}; }
  POINTSERVE_HD Vec3d move() const { return {at[3], at[4], at[5]}; }
  // How it moves a point that `arm` joins to the pivot.
  POINTSERVE_HD Vec3d move_at(Vec3d arm) const { return move() + cross(turn(), arm); }
  POINTSERVE_HD Pose about(Vec3d pivot) const {
    const Mat3<double> rotation = rotation_by(turn());
    return {rotation, pivot + move() - rotation * pivot};
  }

  POINTSERVE_HD Twist operator*(double scale) const { return of(turn() * scale, move() * scale); }
  POINTSERVE_HD Twist operator+(const Twist& b) const {
    return of(turn() + b.turn(), move() + b.move());
  }
};

POINTSERVE_HD double dot(const Twist& a, const Twist& b) {
  return dot(a.turn(), b.turn()) + dot(a.move(), b.move());
}

// A quadratic form in twists, such as the cost of moving points.
template <class T>
struct TwistForm {
  T at[kPacked6x6] = {};

  // Adds displacement^T weight displacement, for a point that `arm` joins to the pivot.
  POINTSERVE_HD void add(Vec3<T> arm, const Sym3<T>& weight) {
    // The point moves by J twist, with J = [-skew(arm), I]. These are the columns of weight J;
    // J^T v is then [arm x v, v].
    const Vec3<T> x = weight.row_x();
    const Vec3<T> y = weight.row_y();
    const Vec3<T> z = weight.row_z();
    const Vec3<T> columns[6] = {
        z * arm.y - y * arm.z, x * arm.z - z * arm.x, y * arm.x - x * arm.y, x, y, z};
    POINTSERVE_UNROLL
    for (uint32_t row = 0; row < 6; ++row) {
      const Vec3<T> turned = cross(arm, columns[row]);
      POINTSERVE_UNROLL
      for (uint32_t column = 0; column <= row; ++column) {
        at[packed_index(row, column)] += column < 3 ? turned[column] : columns[row][column - 3];
      }
    }
  }

  POINTSERVE_HD double operator()(const Twist& a, const Twist& b) const {
    double sum = 0;
    POINTSERVE_UNROLL
    for (uint32_t row = 0; row < 6; ++row) {
      double product = 0;
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < 6; ++k) product += at[packed_index(row, k)] * b.at[k];
      sum += a.at[row] * product;
    }
    return sum;
  }

  // Whether this is more than `share` of `other` for every twist.
  POINTSERVE_HD bool exceeds(double share, const TwistForm& other) const {
    double difference[kPacked6x6];
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < kPacked6x6; ++i) difference[i] = at[i] - share * other.at[i];
    double unused[6] = {};
    return solve_6x6(difference, unused);
  }
};

// Finds six twists that are orthonormal under `metric` and orthogonal under `form`: the
// generalised eigenvectors, by Jacobi's rotations. False if `metric` is singular.
POINTSERVE_HD bool principal_twists(const TwistForm<double>& form, const TwistForm<double>& metric,
                                    Twist (&twists)[6]) {
  for (uint32_t i = 0; i < 6; ++i) {
    Twist twist;
    twist.at[i] = 1;
    for (uint32_t k = 0; k < i; ++k) twist = twist + twists[k] * -metric(twists[k], twist);
    const double length = metric(twist, twist);
    if (!(length > 1e-6 * metric.at[packed_index(i, i)])) return false;
    twists[i] = twist * (1 / std::sqrt(length));
  }
  constexpr uint32_t kMaxSweeps = 10;
  bool turned = true;
  for (uint32_t sweep = 0; turned && sweep < kMaxSweeps; ++sweep) {
    turned = false;
    for (uint32_t i = 1; i < 6; ++i) {
      for (uint32_t k = 0; k < i; ++k) {
        const Twist a = twists[i];
        const Twist b = twists[k];
        const double coupling = form(a, b);
        if (std::abs(coupling) < 1e-7) continue;
        const double gap = (form(b, b) - form(a, a)) / (2 * coupling);
        const double tangent = std::copysign(1 / (std::abs(gap) + std::sqrt(gap * gap + 1)), gap);
        const double cosine = 1 / std::sqrt(tangent * tangent + 1);
        twists[i] = (a + b * -tangent) * cosine;
        twists[k] = (b + a * tangent) * cosine;
        turned = true;
      }
    }
  }
  return true;
}

}  // namespace pointserve::gpu
