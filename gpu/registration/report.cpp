#include "gpu/registration/assessment.hpp"

namespace pointserve::gpu {
namespace {

// Converts between the solver's twists and those of the source about its own origin.
struct SourceFrame {
  Mat3<double> rotation;
  Vec3d arm;  // From the source's origin to the pivot, in the target's frame.

  Twist to_solver(const Twist& own) const {
    const Vec3d turn = rotation * own.turn();
    return Twist::of(turn, rotation * own.move() + cross(turn, arm));
  }

  Twist from_solver(const Twist& twist) const {
    const Mat3<double> back = rotation.transposed();
    return Twist::of(back * twist.turn(), back * twist.move_at(-arm));
  }
};

std::array<double, 36> information(const TwistForm<double>& hessian, const SourceFrame& frame) {
  Twist axes[6];
  for (uint32_t i = 0; i < 6; ++i) {
    axes[i].at[i] = 1;
    axes[i] = frame.to_solver(axes[i]);
  }
  std::array<double, 36> matrix{};
  for (uint32_t row = 0; row < 6; ++row) {
    for (uint32_t column = 0; column <= row; ++column) {
      matrix[6 * row + column] = matrix[6 * column + row] = hessian(axes[row], axes[column]);
    }
  }
  return matrix;
}

}  // namespace

Pending<RegistrationResult> pending_result(const Solver* solver, const Assessment* assessment,
                                           const RegistrationOptions& options, Vec3d source_origin,
                                           Vec3d target_origin) {
  return [=](const Executor& done) {
    const Solver& solved = done.read(solver);
    const Assessment& found = done.read(assessment);
    const Overlap<double>& overlap = found.overlap;
    const bool empty = overlap.points == 0 || found.target_points == 0;
    const bool paired = overlap.inliers > 0;

    RegistrationResult result{
        .T_target_source = shift_by(target_origin) * solved.pose * shift_by(-source_origin),
        .stop_reason = empty ? StopReason::kEmptyCloud : solved.stop_reason,
        .iterations = solved.iterations,
        .inlier_fraction = paired ? overlap.inliers / overlap.points : 0,
        .inlier_rmse = paired ? std::sqrt(overlap.inlier_squares / overlap.inliers) : 0,
        .degenerate = found.degenerate,
        .source_points = static_cast<uint32_t>(overlap.points),
        .target_points = found.target_points};
    if (options.fitness && !empty) result.fitness = overlap.all_squares / overlap.points;
    result.fits = found.surfaces_agree && result.inlier_fraction >= options.min_overlap;

    const SourceFrame frame{solved.pose.rotation,
                            solved.pose.rotation * (solved.centre + source_origin)};
    result.information = information(solved.hessian, frame);
    for (uint32_t i = 0; i < found.unconstrained_count; ++i) {
      result.unconstrained.push_back(frame.from_solver(found.unconstrained[i]));
    }
    return result;
  };
}

}  // namespace pointserve::gpu
