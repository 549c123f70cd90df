#include "gpu/registration/options.hpp"

#include <algorithm>

#include "gpu/registration/solver.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

using Kind = RobustKernel::Kind;

// Lengths are squared, and more, in float32.
void require_solver_length(const char* name, double value) {
  require_positive(name, value);
  require_between(name, value, 1e-9, 1e9);
}

Stage finest_stage(const RegistrationOptions& options) {
  const bool ndt = options.method == Method::kNdt;
  const bool icp = options.method == Method::kIcp;
  const double reach = options.reach();
  const double scale = options.kernel_scale.value_or(0.1 * (ndt ? options.cell_edge() : reach));
  const Kind kind = options.kernel.value_or(ndt   ? Kind::kWelsch
                                            : icp ? Kind::kNone
                                                  : Kind::kCauchy);
  // Point-to-point creeps towards its answer, so a small step says less.
  const double tolerance = options.tolerance.value_or(icp ? 1e-4 : 1e-3);
  return {static_cast<float>(reach),
          {kind, static_cast<float>(scale)},
          options.max_iterations,
          tolerance,
          tolerance * reach};
}

// Reaches further and forgives more, which widens the range of guesses that converge.
Stage wider(const Stage& fine, float factor, uint32_t max_rounds) {
  const float reach = factor * fine.reach;
  return {reach,
          {Kind::kCauchy, reach / 6},
          max_rounds,
          factor * fine.rotation_tolerance,
          factor * fine.translation_tolerance};
}

}  // namespace

double RegistrationOptions::reach() const {
  if (max_distance) return *max_distance;
  if (method == Method::kProjective) return 0.1;
  return std::max(method == Method::kIcp ? 3.0 : 1.0, 2 * leaf);
}

double RegistrationOptions::cell_edge() const {
  // A Gaussian needs several points, and so several leaves.
  return resolution.value_or(method == Method::kVgicp ? reach() / 2 : std::max(reach(), 4 * leaf));
}

void RegistrationOptions::check() const {
  require_between("leaf", leaf, 0, 1e8);
  require_between("neighbors", neighbors, 4, 32);
  require_solver_length("max_distance", reach());
  if (resolution) require_solver_length("resolution", *resolution);
  if (kernel_scale) require_solver_length("kernel_scale", *kernel_scale);
  require_between("max_iterations", max_iterations, 1, 1000);
  if (tolerance) require_between("tolerance", *tolerance, 0, 1);
  require_between("min_overlap", min_overlap, 0, 1);
  if (fitness && method == Method::kProjective) {
    throw InvalidArgument("the projective method has no fitness; choose another method");
  }
}

SurfaceOptions RegistrationOptions::source_surface() const {
  return {leaf, method == Method::kGicp || method == Method::kVgicp ? neighbors : 0};
}

SurfaceOptions RegistrationOptions::target_surface() const {
  if (method == Method::kVgicp) return {leaf, neighbors, CellShape::kDiscs, cell_edge()};
  if (method == Method::kNdt) return {leaf, 0, CellShape::kGaussian, cell_edge()};
  return {leaf, method == Method::kIcp ? 0 : neighbors};
}

Solver plan(const RegistrationOptions& options, const Pose& guess) {
  const Stage fine = finest_stage(options);
  Solver solver{.guess = guess, .stages = {fine}, .max_iterations = options.max_iterations};
  if (options.method == Method::kProjective) {
    // One stage for each level, with KinectFusion's numbers of rounds.
    solver.stages[0].max_rounds = 10;
    solver.stages[++solver.stage] = wider(fine, 1.5F, 5);
    solver.stages[++solver.stage] = wider(fine, 3, 4);
  } else if (options.method != Method::kIcp) {  // Plain ICP stays plain, and gives PCL's answers.
    Stage& coarse = solver.stages[++solver.stage];
    coarse = wider(fine, 3, ceil_div(options.max_iterations, 2U));
    coarse.rotation_tolerance = 0.01;
    coarse.translation_tolerance = 0.05 * fine.reach;
  }
  solver.move_to(guess);
  return solver;
}

}  // namespace pointserve::gpu
