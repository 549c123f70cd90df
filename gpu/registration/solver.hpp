#pragma once

#include "gpu/registration/normal_equations.hpp"
#include "gpu/registration/registration.hpp"

namespace pointserve::gpu {

struct StopCriteria {
  uint32_t max_iterations;
  double translation;
  double rotation;  // Radians.
};

// Gauss-Newton's state. It lives on the device, and one thread advances it after each sum.
struct Solver {
  Pose pose;  // Between the clouds' local coordinates.
  Rigid<float> pose_float32;
  uint32_t again = 1;
  uint32_t iterations = 0;
  StopReason stop_reason = StopReason::kRunning;

  // As of the final pose.
  NormalEquations equations;
  Vec3f pivot;
  uint32_t source_points = 0;
  uint32_t target_points = 0;

  // The round after the last update only measures, so that the report describes the pose returned.
  POINTSERVE_HD void advance(const NormalEquations& sum, Vec3f about, const StopCriteria& stop) {
    if (stop_reason == StopReason::kRunning) {
      stop_reason = update(sum, about.as<double>(), stop);
      if (stop_reason <= StopReason::kMaxIterations) return;
    }
    equations = sum;
    pivot = about;
    again = 0;
  }

 private:
  POINTSERVE_HD StopReason update(const NormalEquations& sum, Vec3d about,
                                  const StopCriteria& stop) {
    constexpr double kFewestPairs = 3;
    constexpr double kDamping = 1e-6;  // Enough to make a rank-deficient system definite.
    if (source_points == 0 || target_points == 0) return StopReason::kEmptyCloud;
    if (sum.at[NormalEquations::kPairs] < kFewestPairs) return StopReason::kNoOverlap;

    double matrix[kPacked6x6];
    double step[6];
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < kPacked6x6; ++i) matrix[i] = sum.at[i];
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 6; ++i) {
      matrix[packed_index(i, i)] *= 1 + kDamping;
      step[i] = sum.at[NormalEquations::kGradient + i];
    }
    if (!solve_6x6(matrix, step)) return StopReason::kSingular;

    const Vec3d turn{step[0], step[1], step[2]};
    const Vec3d move{step[3], step[4], step[5]};
    pose = Pose{rotation_by(turn), about + move} * shift_by(-about) * pose;
    pose_float32 = pose.as<float>();
    ++iterations;
    if (norm(turn) < stop.rotation && norm(move) < stop.translation) return StopReason::kConverged;
    return iterations < stop.max_iterations ? StopReason::kRunning : StopReason::kMaxIterations;
  }
};

// The solver's final state in the user's terms.
RegistrationResult judge(const Solver& solver, Vec3d source_origin, Vec3d target_origin);

}  // namespace pointserve::gpu
