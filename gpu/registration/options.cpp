#include "gpu/registration/options.hpp"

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
Stage coarse_stage(const RegistrationOptions& options) {
  const auto reach = static_cast<float>(options.reach());
  return {3 * reach,
          {Kind::kCauchy, reach / 2},
          ceil_div(options.max_iterations, 2U),
          0.01,
          0.05 * reach};
}

}  // namespace

double RegistrationOptions::reach() const {
  return max_distance.value_or(method == Method::kIcp ? 3 : 1);
}

double RegistrationOptions::cell_edge() const {
  return resolution.value_or(method == Method::kVgicp ? reach() / 2 : reach());
}

void RegistrationOptions::check() const {
  require_between("leaf", leaf, 0, 1e30);
  require_between("neighbors", neighbors, 4, 32);
  require_solver_length("max_distance", reach());
  if (resolution) require_solver_length("resolution", *resolution);
  if (kernel_scale) require_solver_length("kernel_scale", *kernel_scale);
  require_between("max_iterations", max_iterations, 1, 1000);
  if (tolerance) require_between("tolerance", *tolerance, 0, 1);
  require_between("min_overlap", min_overlap, 0, 1);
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
  // Point-to-point stays plain ICP, so that it gives PCL's answers.
  Solver solver{.guess = guess,
                .stages = {finest_stage(options), coarse_stage(options)},
                .stage = options.method == Method::kIcp ? 0U : 1U,
                .max_iterations = options.max_iterations};
  solver.move_to(guess);
  return solver;
}

}  // namespace pointserve::gpu
