#include <Eigen/Eigenvalues>

#include "gpu/registration/solver.hpp"

namespace pointserve::gpu {
namespace {

using Matrix6 = Eigen::Matrix<double, 6, 6>;

// Below this share of the strongest constraint, a direction counts as unconstrained.
constexpr double kDegenerateRatio = 0.01;
constexpr double kLeastOverlap = 0.5;

Eigen::Matrix3d to_eigen(const Mat3<double>& m) {
  return (Eigen::Matrix3d() << m.x.x, m.x.y, m.x.z, m.y.x, m.y.y, m.y.z, m.z.x, m.z.y, m.z.z)
      .finished();
}

Matrix6 unpack(const NormalEquations& equations) {
  return Matrix6::NullaryExpr([&](Eigen::Index row, Eigen::Index column) {
    return equations.at[packed_index(row, column)];
  });
}

// Rotations are scaled by the points' distance from the pivot, so that all six directions are
// measured by how far they move a typical point.
bool is_degenerate(const NormalEquations& equations) {
  const double arm =
      std::sqrt(equations.at[NormalEquations::kSquaredArm] / equations.at[NormalEquations::kPairs]);
  if (!(arm > 0 && std::isfinite(arm))) return true;
  Matrix6 scaled = unpack(equations);
  scaled.topRows<3>() /= arm;
  scaled.leftCols<3>() /= arm;
  const Eigen::SelfAdjointEigenSolver<Matrix6> solver(scaled, Eigen::EigenvaluesOnly);
  return !(solver.eigenvalues()[0] > kDegenerateRatio * solver.eigenvalues()[5]);
}

// Restates the system for motions of the source about its own origin, which `arm` joins to the pivot.
Matrix6 in_source_frame(const Matrix6& about_pivot, const Mat3<double>& rotation, Vec3d arm) {
  const Mat3<double> cross_arm{{0, arm.z, -arm.y}, {-arm.z, 0, arm.x}, {arm.y, -arm.x, 0}};
  Matrix6 change = Matrix6::Zero();
  change.topLeftCorner<3, 3>() = change.bottomRightCorner<3, 3>() = to_eigen(rotation);
  change.bottomLeftCorner<3, 3>() = to_eigen(cross_arm * rotation);
  return change.transpose().lazyProduct(about_pivot).eval().lazyProduct(change);
}

}  // namespace

RegistrationResult judge(const Solver& solver, Vec3d source_origin, Vec3d target_origin) {
  const NormalEquations& equations = solver.equations;
  const double pairs = equations.at[NormalEquations::kPairs];
  RegistrationResult result{
      .T_target_source = shift_by(target_origin) * solver.pose * shift_by(-source_origin),
      .stop_reason = solver.stop_reason,
      .iterations = solver.iterations,
      .inlier_fraction = pairs > 0 ? pairs / solver.source_points : 0,
      .inlier_rmse =
          pairs > 0 ? std::sqrt(equations.at[NormalEquations::kSquaredDistance] / pairs) : 0,
      .degenerate = is_degenerate(equations),
      .source_points = solver.source_points,
      .target_points = solver.target_points};
  result.accepted =
      result.converged() && !result.degenerate && result.inlier_fraction >= kLeastOverlap;

  const Vec3d arm = solver.pivot.as<double>() + target_origin - result.T_target_source.translation;
  const Matrix6 information = in_source_frame(unpack(equations), solver.pose.rotation, arm);
  if (information.allFinite()) Eigen::Map<Matrix6>(result.information.data()) = information;
  return result;
}

}  // namespace pointserve::gpu
