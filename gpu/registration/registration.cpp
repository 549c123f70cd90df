#include "gpu/registration/registration.hpp"

#include "gpu/cloud/normal_columns.hpp"
#include "gpu/filters/chain.hpp"
#include "gpu/primitives/accumulate.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/repeat.hpp"
#include "gpu/registration/assessment.hpp"
#include "gpu/registration/factors.hpp"
#include "gpu/runtime/tracks.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {
namespace {

// The finest stage's gate doubles as the count of each round's work, so that a round after the
// last does nothing.
struct Begin {
  const PointTree::Summary* source;
  Solver* solver;

  POINTSERVE_HD void operator()(uint32_t /*only*/) const {
    solver->centre = source->centre().as<double>();
    solver->open[0] = source->size;
    solver->move_to(solver->guess);
  }
};

struct MoveRow {
  Rows rows;
  const Pose* local_pose;
  Vec3d new_anchor;
  NormalColumns normals;
  std::byte* output;

  POINTSERVE_HD void operator()(uint32_t i) const {
    std::byte* row = rows.copy_row(i, output, i);
    const Vec3d point = rows.stored(i);
    // A no-return stays one: moved, it would be an obstacle at the sensor.
    if (!is_finite(point) || point == Vec3d{}) return;
    rows.store(row, *local_pose * (point - rows.anchor) + new_anchor);
    if (normals.present) normals.set(row, local_pose->rotation * normals.get(rows.row(i)));
  }
};

struct DropNoReturns {};

Rules rules_for(Executor& /*executor*/, Cloud& /*cloud*/, const DropNoReturns& /*step*/) {
  return {NoReturnRule{}};
}

// Where float32 cannot hold the target's coordinates, its anchor moves into the origin.
Vec3d aligned_origin(const Cloud& source, const Cloud& target) {
  if (source.layout.has_float64_axes()) return target.origin;
  return norm(target.local_origin()) > kFloat32Reach ? target.local_origin() : Vec3d{};
}

// Issues `round` until the solver stops. An idle round costs a GPU less than a turn of its loop.
template <class Work>
void iterate(Executor& executor, const Solver* solver, const Work& round) {
  constexpr int kRoundsPerTurn = 3;
  repeat_while(executor, &solver->open[0], [&] {
    for (int i = 0; i < kRoundsPerTurn; ++i) round();
  });
}

void solve(Executor& executor, const Surface& source, const Surface& target, Method method,
           float widest_reach, Solver* solver) {
  for_each(executor, Count(1), Begin{source.tree.summary, solver});
  const SourcePoints points{source.tree.points, source.normals};
  const Count count(&solver->open[0], source.tree.capacity);
  const auto step = [&]<class Factor>(const Factor& factor) {
    accumulate(executor, count, Iterate<Factor>{factor, solver, &solver->open[0]});
  };

  if (method == Method::kVgicp) {
    iterate(executor, solver, [&] { step(VgicpFactor{points, target.cells}); });
  } else if (method == Method::kNdt) {
    iterate(executor, solver, [&] { step(NdtFactor{points, target.cells}); });
  } else {
    const Scratch scratch(executor);
    const NearestSearch search{target.tree,
                               {points.points, count, &solver->round.pose},
                               1,
                               widest_reach * widest_reach,
                               executor.allocate<uint32_t>(count.capacity())};
    iterate(executor, solver, [&] {
      find_nearest(executor, search);
      step(NearestFactor{method, points, target.tree.points, target.normals, search.indices});
    });
  }
}

// Builds whichever surfaces are missing, side by side.
void prepare(Executor& executor, Scan& source, Scan& target, const RegistrationOptions& options) {
  const auto builder = [&executor](Scan& scan, const SurfaceOptions& wanted) {
    std::byte* storage = scan.surface || !scan.lasting_storage.empty()
                             ? scan.lasting_storage.data()
                             : executor.allocate<std::byte>(surface_bytes(scan.cloud, wanted));
    return [&executor, &scan, wanted, storage] {
      if (!scan.surface) scan.surface = build_surface(executor, scan.cloud, wanted, storage);
    };
  };
  const auto build_source = builder(source, options.source_surface());
  const auto build_target = builder(target, options.target_surface());
  const Scratch scratch(executor);
  Tracks tracks(executor);
  tracks.beside(1, tracks.mark(), build_target);
  build_source();
}

}  // namespace

Registration register_scans(Executor& executor, Scan& source, Scan& target,
                            const RegistrationOptions& options) {
  options.check();
  prepare(executor, source, target, options);
  const Vec3d source_origin = source.cloud.local_origin();
  const Vec3d target_origin = target.cloud.local_origin();
  Solver start = plan(options, shift_by(-target_origin) * options.guess * shift_by(source_origin));
  if (options.holds_sensor) start.sensor = source.cloud.sensor_position() - source.cloud.anchor;
  Solver* solver = executor.variable(start);
  auto* assessment = executor.variable<Assessment>();
  solve(executor, *source.surface, *target.surface, options.method, start.stages[start.stage].reach,
        solver);
  assess(executor, source.surface->tree, target.surface->tree, options, solver, assessment);
  return {pending_result(solver, assessment, options, source_origin, target_origin), &solver->pose};
}

Cloud aligned_cloud(Executor& executor, const Registration& registration, const Cloud& source,
                    const Cloud& target) {
  // Under an origin, a no-return's zeros would be a point there.
  const Vec3d origin = aligned_origin(source, target);
  const Step steps[] = {DropNoReturns{}};
  const Cloud kept = origin == Vec3d{} ? source : filter(executor, source, steps).cloud;

  auto* output = executor.allocate<std::byte>(kept.capacity_bytes());
  Cloud aligned = kept.with(output, kept.size);
  aligned.anchor = source.layout.has_float64_axes() ? target.anchor : Vec3d{};
  aligned.origin = origin;
  aligned.finite = false;
  aligned.time.unusable = "registration has moved it out of the sensor's frame";
  aligned.moved_sensors = [result = registration.result, sensors = source.sensors,
                           from = source.origin, to = aligned.origin](const Executor& done) {
    const Pose pose = result(done).T_target_source;
    std::vector<Vec3d> moved = sensors.empty() ? std::vector{Vec3d{}} : sensors;
    for (Vec3d& sensor : moved) sensor = pose * (sensor + from) - to;
    return moved;
  };
  for_each(executor, kept.size,
           MoveRow{kept.rows(), registration.local_pose, target.anchor + (target.origin - origin),
                   NormalColumns::of(source.layout), output});
  return aligned;
}

}  // namespace pointserve::gpu
