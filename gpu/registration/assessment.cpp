#include "gpu/registration/assessment.hpp"

#include "gpu/primitives/accumulate.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/registration/planar_scan.hpp"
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
  bool wall;  // Of a planar scan, which also holds its points to its own plane.
};

struct TakeSample {
  PointTree source;
  Point* samples;

  POINTSERVE_HD void operator()(uint32_t s) const {
    samples[s] = source.points[spread_index(s, source.summary->size)];
  }
};

// What the patches are like as a whole.
struct Survey {
  float usual_spread;
  // So many samples have no partner that the pose may be a wrong minimum, in which the solver has
  // made some surfaces coincide by chance.
  bool suspect;
};

struct FitPatches {
  template <class T>
  struct Sums {
    T samples = 0;
    T patches = 0;
    T log_spreads = 0;
  };

  NearestSearch search;
  float reach;
  Patch* patches;
  Survey* survey;

  POINTSERVE_HD void add(Sums<float>& sums, uint32_t s) const {
    const Patch patch = patches[s] = fit(s);
    sums.samples += 1;
    if (patch.spread == 0) return;
    sums.patches += 1;
    sums.log_spreads += std::log(patch.spread);
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    *survey = {static_cast<float>(std::exp(sums.log_spreads / greater(sums.patches, 1.0))),
               sums.patches < 0.75 * sums.samples};
  }

  POINTSERVE_HD Patch fit(uint32_t s) const {
    const uint32_t* neighbors = search.indices + s * kPatchPoints;
    if (neighbors[0] == kNoIndex) return {};
    const Vec3f moved = search.queries[s];
    const Vec3f residual = Vec3f(search.tree.points[neighbors[0]]) - moved;
    Sym3<double> covariance = local_covariance(search.tree.points, neighbors, kPatchPoints);
    const bool wall = traces_wall(covariance, *search.tree.summary);
    if (wall) covariance = raised(covariance);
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
            spread,
            wall};
  }
};

struct SumConstraints {
  template <class T>
  struct Sums {
    Constraints<T> constraints;
    T patches = 0;
    T doubt = 0;  // The resistance that errors in their normals could feign.
  };

  const Patch* patches;
  const Survey* survey;
  const PointTree::Summary* source;
  float reach;
  float warp;
  Solver* solver;
  Assessment* assessment;

  // False planes come from patches that are sprawling, or no flatter than they are wide.
  POINTSERVE_HD void add(Sums<float>& all, uint32_t s) const {
    const Patch patch = patches[s];
    if (patch.spread == 0) return;
    const bool sprawling = patch.spread > 2 * survey->usual_spread;
    const bool flat = patch.thickness < 0.2F * patch.width && patch.width > 1e-6F * patch.spread;
    // A narrow patch is one of a lidar's rings, whose noise can pass for a plane.
    const bool sure = flat && !sprawling && !patch.wall && patch.width > 0.15F * patch.spread;
    all.patches += 1;
    all.doubt += sure ? patch.thickness / (kPatchPoints * patch.width)
                      : static_cast<float>(Demands{}.resistance);
    if (sprawling) return;

    Constraints<float>& sums = all.constraints;
    const Vec3f arm = patch.moved - solver->round.pivot;
    const float slack = squared_slack(patch, arm);
    sums.pairs += 1;
    if (flat) {
      Sym3<float> across = Sym3<float>::outer(patch.normal);
      across.zz += patch.wall ? 1 : 0;
      const float squared_height = dot(patch.residual, across * patch.residual);
      sums.add(arm, across, squared_height < slack + 4 * patch.thickness);
    } else if (patch.thickness > 0.05F * patch.spread) {
      sums.scattered += 1;
      sums.coincident += squared_norm(patch.residual) < slack ? 1 : 0;
    }
  }

  // How far a point may be from a surface that it lies on. That follows the spacing of the points,
  // but a dense scan is no truer than its sensor, and most pairs within reach must be able to fail.
  POINTSERVE_HD float squared_slack(const Patch& patch, Vec3f arm) const {
    const float least = lesser(0.003F * norm(source->bulk.max - source->bulk.min), 0.05F * reach);
    const float most = 0.15F * reach;
    const float rigid = lesser(greater(0.04F * patch.spread, least * least), most * most);
    return rigid + (survey->suspect ? 0 : squared_norm(arm * warp));
  }

  POINTSERVE_HD void finish(const Sums<double>& sums) const {
    // Where the normals are sure, as on surveyed ground, slopes of 5% hold a pose.
    constexpr double kLeastSureResistance = 0.002;
    constexpr double kSuspectAgreement = 0.65;
    const double doubt = sums.doubt / greater(sums.patches, 1.0);
    Demands least;
    least.resistance = lesser(greater(4 * doubt, kLeastSureResistance), least.resistance);
    if (survey->suspect) least.agreement = kSuspectAgreement;
    assessment->conclude(sums.constraints, least, *solver);
  }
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
  auto* survey = executor.allocate<Survey>(1);
  const Count sampled = source.size().limited_to(kSamples);
  const NearestSearch around{target,
                             {samples, sampled, pose},
                             kPatchPoints,
                             kInfinity,
                             executor.allocate<uint32_t>(size_t{kSamples} * kPatchPoints)};
  for_each(executor, sampled, TakeSample{source, samples});
  find_nearest(executor, around);
  accumulate(executor, sampled, FitPatches{around, reach, patches, survey});
  accumulate(executor, sampled,
             SumConstraints{patches, survey, source.summary, reach,
                            static_cast<float>(options.warp), solver, assessment});

  const NearestSearch nearest{target,
                              {source.points, source.size(), pose},
                              1,
                              options.fitness ? kInfinity : reach * reach,
                              executor.allocate<uint32_t>(source.capacity)};
  find_nearest(executor, nearest);
  accumulate(executor, source.size(), MeasureOverlap{nearest, reach, assessment});
}

}  // namespace pointserve::gpu
