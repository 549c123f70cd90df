#include "gpu/registration/projective.hpp"

#include "gpu/primitives/accumulate.hpp"
#include "gpu/registration/assessment.hpp"

namespace pointserve::gpu {
namespace {

struct Outcome {
  ProjectiveFactor factor;
  Solver* solver;
  Assessment* assessment;
};

struct SumConstraints : Outcome {
  template <class T>
  using Sums = Constraints<T>;

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t pixel) const {
    constexpr float kNoise = 0.01F;  // As a share of the depth.
    const Round& round = solver->round;
    const Vec3f moved = round.pose * factor.source.point(pixel);
    const ProjectiveFactor::Pair pair = factor.pair(pixel, moved, round);
    if (!pair.holds(round.reach)) return;
    // The symmetric product of the two normals, in which their noise cancels. Either one squared
    // would make a bare wall seem to resist sliding.
    const Sym3<float> across = (Sym3<float>::outer(pair.source_normal + pair.target_normal) -
                                Sym3<float>::outer(pair.source_normal - pair.target_normal)) *
                               0.25F;
    sums.add(moved - round.pivot, across,
             std::abs(dot(pair.target_normal, pair.residual)) < kNoise * moved.z);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    assessment->conclude(sums, Demands{}, *solver);
  }
};

struct MeasureOverlap : Outcome {
  template <class T>
  struct Sums {
    Overlap<T> overlap;
    T target_points = 0;
    T coarse_points = 0;
  };

  // Halving has closed the target's small holes, in which a point still has a partner.
  DepthLevel coarse_target;

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t pixel) const {
    const auto has_surface = [pixel](const DepthLevel& level) {
      return pixel < level.camera.pixels() && level.surfels[pixel].depth != 0;
    };
    sums.target_points += has_surface(factor.target) ? 1 : 0;
    sums.coarse_points += has_surface(coarse_target) ? 1 : 0;
    if (!has_surface(factor.source)) return;
    const Round& round = solver->round;
    const Vec3f moved = round.pose * factor.source.point(pixel);
    const auto squared_distance = [&](const DepthLevel& target) {
      return squared_norm(
          ProjectiveFactor{factor.source, target}.pair(pixel, moved, round).residual);
    };
    const float squared = squared_distance(factor.target);
    sums.overlap.add(squared < kInfinity ? squared : squared_distance(coarse_target),
                     solver->stages[0].reach);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    assessment->overlap = sums.overlap;
    assessment->target_points =
        static_cast<uint32_t>(greater(sums.target_points, 4 * sums.coarse_points));
  }
};

}  // namespace

Registration register_pyramids(Executor& executor, const DepthPyramid& source,
                               const DepthPyramid& target, const RegistrationOptions& options) {
  options.check();
  Solver start = plan(options, options.guess);
  start.sensor = Vec3d{};
  Solver* solver = executor.variable(start);
  auto* assessment = executor.variable<Assessment>();
  const auto factor = [&](uint32_t level) {
    return ProjectiveFactor{source.levels[level], target.levels[level]};
  };
  const auto pixels = [&](uint32_t level) { return source.levels[level].camera.pixels(); };

  // So few rounds cost a GPU less issued one by one, some of them idle, than as a loop.
  for (uint32_t level = DepthPyramid::kLevels; level-- > 0;) {
    const uint32_t* gate = &solver->open[level];
    for (uint32_t round = 0; round < start.stages[level].max_rounds; ++round) {
      accumulate(executor, Count(gate, 1).times(pixels(level)),
                 Iterate<ProjectiveFactor>{factor(level), solver, gate});
    }
  }
  constexpr uint32_t kCoarsest = DepthPyramid::kLevels - 1;
  accumulate(executor, Count(pixels(kCoarsest)),
             SumConstraints{{factor(kCoarsest), solver, assessment}});
  accumulate(executor, Count(greater(pixels(0), target.levels[0].camera.pixels())),
             MeasureOverlap{{factor(0), solver, assessment}, target.levels[1]});
  return {pending_result(solver, assessment, options, {}, {}), &solver->pose};
}

}  // namespace pointserve::gpu
