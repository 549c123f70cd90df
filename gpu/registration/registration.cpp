#include "gpu/registration/registration.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/repeat.hpp"
#include "gpu/registration/gicp_factor.hpp"
#include "gpu/registration/solver.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/runtime/tracks.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {
namespace {

// Sums the normal equations over the pairs, then takes the solver's step.
template <class Factor>
struct Iterate {
  using Value = NormalEquations;

  Factor factor;
  const Point* source;
  const Point* target;
  const PointTree::Summary* source_summary;
  const PointTree::Summary* target_summary;
  const uint32_t* matches;
  StopCriteria stop;
  Solver* solver;

  POINTSERVE_HD Vec3f pivot() const { return solver->pose_float32 * source_summary->centre(); }

  POINTSERVE_HD void add(NormalEquations& sum, uint32_t i) const {
    const Rigid<float> pose = solver->pose_float32;
    const Vec3f moved = pose * Vec3f(source[i]);
    const Vec3f arm = moved - pivot();
    const uint32_t match = matches[i];
    if (match == kNoIndex) return;
    sum.add(arm, {target[match] - moved, factor.weight(i, match, pose.rotation)});
  }

  POINTSERVE_HD void finish(const NormalEquations& sum) const {
    solver->source_points = source_summary->size;
    solver->target_points = target_summary->size;
    solver->advance(sum, pivot(), stop);
  }
};

struct MoveRow {
  Rows rows;
  const Pose* local_pose;
  Vec3d new_anchor;
  std::byte* output;

  POINTSERVE_HD void operator()(uint32_t i) const {
    std::byte* row = rows.copy_row(i, output, i);
    const Vec3d point = rows.stored(i);
    // A no-return stays one: moved, it would be an obstacle at the sensor.
    if (!is_finite(point) || point == Vec3d{}) return;
    rows.store(row, *local_pose * (point - rows.anchor) + new_anchor);
  }
};

// Builds whichever surfaces are missing, side by side.
void prepare(Executor& executor, Scan& source, Scan& target, const SurfaceOptions& options) {
  const auto storage_for = [&](const Scan& scan) {
    return scan.surface || !scan.lasting_storage.empty()
               ? scan.lasting_storage.data()
               : executor.allocate<std::byte>(surface_bytes(scan.cloud));
  };
  std::byte* source_storage = storage_for(source);
  std::byte* target_storage = storage_for(target);
  const auto build = [&](Scan& scan, std::byte* storage) {
    if (!scan.surface) scan.surface = build_surface(executor, scan.cloud, options, storage);
  };
  const Scratch scratch(executor);
  Tracks tracks(executor);
  tracks.beside(1, tracks.mark(), [&] { build(target, target_storage); });
  build(source, source_storage);
}

}  // namespace

Registration register_scans(Executor& executor, Scan& source, Scan& target,
                            const RegistrationOptions& options) {
  require_positive("max_distance", options.max_distance);
  require_between("max_iterations", options.max_iterations, 1, 1000);
  prepare(executor, source, target, options.surface);
  const PointTree& from = source.surface->tree;
  const PointTree& to = target.surface->tree;

  const Vec3d source_origin = source.cloud.local_origin();
  const Vec3d target_origin = target.cloud.local_origin();
  const Pose guess = shift_by(-target_origin) * options.guess * shift_by(source_origin);
  Solver* solver = executor.variable(Solver{guess, guess.as<float>()});

  const Scratch scratch(executor);
  auto* matches = executor.allocate<uint32_t>(from.capacity);
  const auto reach = static_cast<float>(options.max_distance * options.max_distance);
  const StopCriteria stop{options.max_iterations, 1e-3 * options.max_distance, 1e-3};
  const GicpFactor factor{source.surface->normals, target.surface->normals};
  repeat_while(executor, &solver->again, [&] {
    find_nearest(executor,
                 {to, {from.points, from.size(), &solver->pose_float32}, 1, reach, matches});
    reduce(executor, from.size(),
           Iterate<GicpFactor>{factor, from.points, to.points, from.summary, to.summary, matches,
                               stop, solver});
  });

  return {
      [=](const Executor& done) { return judge(done.read(solver), source_origin, target_origin); },
      &solver->pose};
}

Cloud aligned_cloud(Executor& executor, const Registration& registration, const Cloud& source,
                    const Cloud& target) {
  auto* output = executor.allocate<std::byte>(source.capacity_bytes());
  Cloud aligned = source.with(output, source.size);
  // Float32 cannot hold a float64 target's coordinates, so its anchor moves into the origin.
  aligned.anchor = source.layout.has_float64_axes() ? target.anchor : Vec3d{};
  aligned.origin = target.local_origin() - aligned.anchor;
  aligned.finite = false;
  for_each(executor, source.size,
           MoveRow{source.rows(), registration.local_pose, aligned.anchor, output});
  return aligned;
}

}  // namespace pointserve::gpu
