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

Eigen::Matrix3d skew(Vec3d v) {
  return to_eigen({{0, -v.z, v.y}, {v.z, 0, -v.x}, {-v.y, v.x, 0}});
}

Matrix6 unpack(const NormalEquations& equations) {
  return Matrix6::NullaryExpr([&](Eigen::Index row, Eigen::Index column) {
    return equations.at[packed_index(row, column)];
  });
}

// The sum of the points' squared displacements, as a quadratic form in the motion.
Matrix6 displacement(const NormalEquations& equations) {
  const double* m = equations.at + NormalEquations::kArmMoments;
  const Eigen::Matrix3d squares =
      to_eigen({{m[3], m[4], m[5]}, {m[4], m[6], m[7]}, {m[5], m[7], m[8]}});
  const Eigen::Matrix3d identity = Eigen::Matrix3d::Identity();
  Matrix6 form;
  form << squares.trace() * identity - squares, skew({m[0], m[1], m[2]}),
      skew({-m[0], -m[1], -m[2]}), equations.at[NormalEquations::kPairs] * identity;
  return form;
}

// Compares motions by their cost for each unit of displacement, which depends on neither the unit
// of length nor the pivot. A motion that slides the points along their surfaces costs least.
bool is_degenerate(const NormalEquations& equations) {
  const Matrix6 metric = displacement(equations);
  if (!metric.allFinite() || metric.llt().info() != Eigen::Success) return true;
  const Eigen::GeneralizedSelfAdjointEigenSolver<Matrix6> solver(unpack(equations), metric,
                                                                 Eigen::EigenvaluesOnly);
  return !(solver.eigenvalues()[0] > kDegenerateRatio * solver.eigenvalues()[5]);
}

// Restates the system for motions of the source about its own origin, which `arm` joins to the
// pivot.
Matrix6 in_source_frame(const Matrix6& about_pivot, const Mat3<double>& rotation, Vec3d arm) {
  Matrix6 change = Matrix6::Zero();
  change.topLeftCorner<3, 3>() = change.bottomRightCorner<3, 3>() = to_eigen(rotation);
  change.bottomLeftCorner<3, 3>() = skew(-arm) * to_eigen(rotation);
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
