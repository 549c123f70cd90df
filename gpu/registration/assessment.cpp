#include "gpu/registration/assessment.hpp"

#include "gpu/primitives/accumulate.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/search/local_plane.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kSamples = 1024;
// Enough to span several of a lidar's rings.
constexpr uint32_t kPatchPoints = 20;

// The target's surface near one sample of the source.
struct Patch {
  Vec3f moved;
  Vec3f residual;  // To the nearest target point.
  Vec3f normal;
  // Variances: along the normal, along the next narrowest axis, and in all. No spread means no
  // pair.
  float thickness;
  float width;
  float spread;
};

struct TakeSample {
  PointTree source;
  Point* samples;

  POINTSERVE_HD void operator()(uint32_t s) const {
    samples[s] = source.points[spread_index(s, source.summary->size)];
  }
};

struct FitPatches {
  template <class T>
  struct Sums {
    T patches = 0;
    T log_spreads = 0;
  };

  NearestSearch search;
  float reach;
  Patch* patches;
  float* usual_spread;

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t s) const {
    const Patch patch = patches[s] = fit(s);
    if (patch.spread == 0) return;
    sums.patches += 1;
    sums.log_spreads += std::log(patch.spread);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    *usual_spread = static_cast<float>(std::exp(sums.log_spreads / greater(sums.patches, 1.0)));
  }

  POINTSERVE_HD Patch fit(uint32_t s) const {
    const uint32_t* neighbors = search.indices + s * kPatchPoints;
    if (neighbors[0] == kNoIndex) return {};
    const Vec3f moved = search.queries[s];
    const Vec3f residual = Vec3f(search.tree.points[neighbors[0]]) - moved;
    const Sym3<double> covariance = local_covariance(search.tree.points, neighbors, kPatchPoints);
    const auto spread = static_cast<float>(covariance.trace());
    if (!(squared_norm(residual) <= reach * reach && spread > 0 && spread < kInfinity)) return {};

    // The other two eigenvalues follow from their sum and the sum of their squares.
    const auto [thickness, normal] = smallest_eigenpair(covariance);
    const double sum = covariance.trace() - thickness;
    const double squares = squared_norm(covariance.row_x()) + squared_norm(covariance.row_y()) +
                           squared_norm(covariance.row_z()) - thickness * thickness;
    const double width = (sum - std::sqrt(greater(2 * squares - sum * sum, 0.0))) / 2;
    return {moved,
            residual,
            normal.as<float>(),
            static_cast<float>(thickness),
            static_cast<float>(width),
            spread};
  }
};

struct SumConstraints {
  template <class T>
  using Sums = Constraints<T>;

  const Patch* patches;
  const float* usual_spread;
  float warp;
  Solver* solver;
  Assessment* assessment;

  // False planes come from patches that are sprawling, or no flatter than they are wide.
  POINTSERVE_HD void add(Sums<float>& sums, uint32_t s) const {
    const Patch patch = patches[s];
    if (patch.spread == 0 || patch.spread > 2 * *usual_spread) return;
    const Vec3f arm = patch.moved - solver->round.pivot;
    const float slack = 0.04F * patch.spread + squared_norm(arm * warp);
    sums.pairs += 1;
    if (patch.thickness < 0.2F * patch.width && patch.width > 1e-6F * patch.spread) {
      const float height = dot(patch.normal, patch.residual);
      sums.add(arm, Sym3<float>::outer(patch.normal),
               height * height < slack + 4 * patch.thickness);
    } else if (patch.thickness > 0.05F * patch.spread) {
      sums.scattered += 1;
      sums.coincident += squared_norm(patch.residual) < slack ? 1 : 0;
    }
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const { assessment->conclude(sums, *solver); }
};

struct MeasureOverlap {
  template <class T>
  using Sums = Overlap<T>;

  NearestSearch search;
  float reach;
  Assessment* assessment;

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t i) const {
    const uint32_t match = search.indices[i];
    sums.add(match != kNoIndex ? squared_norm(Vec3f(search.tree.points[match]) - search.queries[i])
                               : kInfinity,
             reach);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    assessment->overlap = sums;
    assessment->target_points = search.tree.summary->size;
  }
};

}  // namespace

void assess(Executor& executor, const PointTree& source, const PointTree& target,
            const RegistrationOptions& options, Solver* solver, Assessment* assessment) {
  const Scratch scratch(executor);
  const auto reach = static_cast<float>(options.reach());
  const Rigid<float>* pose = &solver->round.pose;

  auto* samples = executor.allocate<Point>(kSamples);
  auto* patches = executor.allocate<Patch>(kSamples);
  auto* usual_spread = executor.allocate<float>(1);
  const Count sampled = source.size().limited_to(kSamples);
  const NearestSearch around{target,
                             {samples, sampled, pose},
                             kPatchPoints,
                             kInfinity,
                             executor.allocate<uint32_t>(size_t{kSamples} * kPatchPoints)};
  for_each(executor, sampled, TakeSample{source, samples});
  find_nearest(executor, around);
  accumulate(executor, sampled, FitPatches{around, reach, patches, usual_spread});
  accumulate(
      executor, sampled,
      SumConstraints{patches, usual_spread, static_cast<float>(options.warp), solver, assessment});

  const NearestSearch nearest{target,
                              {source.points, source.size(), pose},
                              1,
                              options.fitness ? kInfinity : reach * reach,
                              executor.allocate<uint32_t>(source.capacity)};
  find_nearest(executor, nearest);
  accumulate(executor, source.size(), MeasureOverlap{nearest, reach, assessment});
}

}  // namespace pointserve::gpu
