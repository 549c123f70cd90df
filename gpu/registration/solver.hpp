#pragma once

#include "gpu/registration/normal_equations.hpp"
#include "gpu/registration/registration.hpp"

namespace pointserve::gpu {

// What factors need to know in one round.
struct Round {
  Rigid<float> pose;
  Vec3f pivot;
  float reach;  // Points further apart are not paired.
  RobustKernel kernel;
};

// A run of rounds with one reach and kernel. It ends with a step that is below both tolerances.
struct Stage {
  float reach;
  RobustKernel kernel;
  uint32_t max_rounds;
  double rotation_tolerance;
  double translation_tolerance;
};

// Gauss-Newton from coarse to fine. It lives on the device, and one thread advances it after each
// sum.
struct Solver {
  static constexpr uint32_t kMaxStages = 3;

  Pose guess;  // Between the clouds' local coordinates, as is the pose.
  Stage stages[kMaxStages];
  uint32_t stage;  // Counts down: 0 is the finest.
  uint32_t max_iterations;
  // Not zero until that stage is over, so that it can gate the stage's work.
  uint32_t open[kMaxStages] = {1, 1, 1};

  Pose pose;
  Vec3d centre;                 // Of the source. Twists turn about it.
  std::optional<Vec3d> sensor;  // Of the source, if that is what keeps the guess.
  Round round;
  uint32_t iterations = 0;
  StopReason stop_reason = StopReason::kRunning;
  TwistForm<double> hessian;  // Of the last round.

  // How far the stage has got.
  struct Progress {
    uint32_t rounds = 0;
    double step_share = 1;
    Twist last_step;
    double last_descent = 0;
  } progress;

  POINTSERVE_HD Vec3d pivot() const { return pose * centre; }

  POINTSERVE_HD void move_to(const Pose& new_pose) {
    pose = new_pose;
    round = {new_pose.as<float>(), (new_pose * centre).as<float>(), stages[stage].reach,
             stages[stage].kernel};
  }

  POINTSERVE_HD void advance(const NormalEquations<double>& sums) {
    constexpr double kFewestPairs = 3;
    if (sums.pairs < kFewestPairs) return stop(StopReason::kNoOverlap);
    const Twist gradient = Twist::of(sums.torque, sums.force);
    Twist step = gradient;
    if (!solve_damped(sums.hessian, step)) return stop(StopReason::kSingular);
    step = shorten(step, gradient);
    hessian = sums.hessian;

    const Stage limits = stages[stage];
    const bool settled =
        squared_norm(step.turn()) < limits.rotation_tolerance * limits.rotation_tolerance &&
        squared_norm(step.move()) < limits.translation_tolerance * limits.translation_tolerance;
    const bool over = ++progress.rounds == limits.max_rounds || settled;
    if (++iterations == max_iterations || (over && stage == 0)) {
      stop(settled && stage == 0 ? StopReason::kConverged : StopReason::kMaxIterations);
    } else if (over) {
      open[stage--] = 0;
      progress = {};
    }
    move_to(step.about(pivot()) * pose);
  }

 private:
  POINTSERVE_HD void stop(StopReason reason) {
    stop_reason = reason;
    for (uint32_t& gate : open) gate = 0;
  }

  // Levenberg's damping, just enough that a direction which nothing constrains takes no step.
  POINTSERVE_HD static bool solve_damped(TwistForm<double> matrix, Twist& step) {
    constexpr double kDamping = 1e-6;
    double traces[2] = {};
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 6; ++i) traces[i / 3] += matrix.at[packed_index(i, i)];
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < 6; ++i) matrix.at[packed_index(i, i)] += kDamping * traces[i / 3];
    return solve_6x6(matrix.at, step.at);
  }

  // Pairs change with the pose, so full steps can circle for ever. The slope along the last step
  // tells whether that overshot, with no need to compare costs over different pairs.
  POINTSERVE_HD Twist shorten(const Twist& step, const Twist& gradient) {
    const bool overshot = dot(progress.last_step, gradient) < -0.5 * progress.last_descent;
    const double share = lesser(1.0, progress.step_share * (overshot ? 0.5 : 1.2));
    const Twist taken = step * share;
    progress = {progress.rounds, share, taken, dot(taken, gradient)};
    return taken;
  }
};

// For accumulate(): sums a factor's pulls, and then takes the solver's step.
template <class Factor>
struct Iterate {
  template <class T>
  using Sums = NormalEquations<T>;

  Factor factor;
  Solver* solver;
  const uint32_t* gate;  // One of the solver's `open`.

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t i) const {
    const Round& round = solver->round;
    const Vec3f moved = round.pose * factor.source.point(i);
    const Pull pull = factor.pull(i, moved, round);
    if (pull.paired) sums.add(moved - round.pivot, pull);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    if (*gate != 0) solver->advance(sums);
  }
};

// A solver that stands at `guess`, with the stages that suit the options.
Solver plan(const RegistrationOptions& options, const Pose& guess);

}  // namespace pointserve::gpu
