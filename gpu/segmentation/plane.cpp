// RANSAC's plane is refitted to its inliers by least squares. That settles near the plane with the
// most inliers, but seldom on it. So it is nudged in several ways, each variant is refitted once
// more, and the one with the most inliers wins. On a clean plane they all come back to one fit.

#include "gpu/segmentation/plane.hpp"

#include "gpu/cloud/subset.hpp"
#include "gpu/math/symmetric.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/segmentation/ransac.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kPlanesPerIteration = 8;
constexpr uint32_t kRefits = 2;
constexpr uint32_t kVariants = 32;

struct Fit {
  Flat plane;
  Sym3<double> covariance;  // Of its inliers.
};

// Of a plane's inliers, about its point.
struct Moments {
  Vec3d sum;
  Sym3<double> squares;
  uint32_t count = 0;

  POINTSERVE_HD void merge(const Moments& other) {
    sum = sum + other.sum;
    squares = squares + other.squares;
    count += other.count;
  }

  POINTSERVE_HD void add(const Flat& plane, float threshold, Vec3f point) {
    const bool inlier = plane.holds(point, threshold);
    const Vec3d offset = (inlier ? point - plane.point : Vec3f{}).as<double>();
    merge({offset, Sym3<double>::outer(offset), inlier ? 1U : 0U});
  }

  POINTSERVE_HD Fit refit(const Flat& plane) const {
    if (count < 3) return {plane};
    const Vec3d mean = sum / count;
    const Sym3<double> covariance = squares * (1.0 / count) - Sym3<double>::outer(mean);
    return {{(plane.point.as<double>() + mean).as<float>(),
             smallest_eigenpair(covariance).vector.as<float>()},
            covariance};
  }
};

struct Refit {
  using Value = Moments;

  Rows rows;
  float threshold;
  Fit* fit;

  POINTSERVE_HD void add(Moments& inliers, uint32_t i) const {
    inliers.add(fit->plane, threshold, rows.local(i));
  }
  POINTSERVE_HD void finish(const Moments& inliers) const { *fit = inliers.refit(fit->plane); }
};

// By coordinate, so that the CPU tests a point against several at once.
struct alignas(16) VariantPlanes {
  float point[3][kVariants];
  float normal[3][kVariants];

  POINTSERVE_HD Flat operator[](uint32_t v) const {
    return {{point[0][v], point[1][v], point[2][v]}, {normal[0][v], normal[1][v], normal[2][v]}};
  }
};

struct Variants {
  Fit* fit;
  PlaneSample sample;
  float threshold;
  Moments* partials;  // For each chunk of the sample, and variant.
  VariantPlanes* planes;

  // Raised and tilted, each by up to about the threshold.
  POINTSERVE_HD Flat nudged(uint32_t v) const {
    const auto draw = [v](uint32_t nth) { return random_word(v, nth) * 0x1p-31 - 1; };
    const Vec3d normal = fit->plane.normal.as<double>();
    const Vec3d along = cross(normal, Vec3d{draw(0), draw(1), draw(2)});
    const double spread = std::sqrt(dot(along, fit->covariance * along));
    const Vec3d tilted = normal + along * (spread > 0 ? 0.6 * threshold * draw(3) / spread : 0);
    return {fit->plane.point + (normal * (threshold * draw(4))).as<float>(),
            (tilted / norm(tilted)).as<float>()};
  }
};

struct SumVariant : Variants {
  POINTSERVE_HD void operator()(uint32_t item) const {
    if (sample.is_empty(item / kVariants)) {
      partials[item] = {};
      return;
    }
    const Flat plane = nudged(item % kVariants);
    const SampleChunk& chunk = sample.chunks[item / kVariants];
    Moments inliers;
    POINTSERVE_UNROLL_BY(16)
    for (uint32_t k = 0; k < SampleChunk::kPoints; ++k) inliers.add(plane, threshold, chunk[k]);
    partials[item] = inliers;
  }
};

struct FitVariant : Variants {
  POINTSERVE_HD void operator()(uint32_t v) const {
    Moments inliers;
    POINTSERVE_UNROLL_BY(8)
    for (uint32_t chunk = 0; chunk < PlaneSample::kChunks; ++chunk)
      inliers.merge(partials[chunk * kVariants + v]);
    const Flat plane = v == 0 || inliers.count < 3 ? fit->plane : inliers.refit(nudged(v)).plane;
    for (uint32_t axis = 0; axis < 3; ++axis) {
      planes->point[axis][v] = plane.point[axis];
      planes->normal[axis][v] = plane.normal[axis];
    }
  }
};

struct ChooseVariant : Variants {
  struct Value {
    uint32_t inliers[kVariants] = {};

    POINTSERVE_HD void merge(const Value& other) {
      POINTSERVE_UNROLL
      for (uint32_t v = 0; v < kVariants; ++v) inliers[v] += other.inliers[v];
    }
  };

  Rows rows;

  POINTSERVE_HD void add(Value& counts, uint32_t i) const {
    const Vec3f point = rows.local(i);
    POINTSERVE_UNROLL
    for (uint32_t v = 0; v < kVariants; ++v)
      counts.inliers[v] += (*planes)[v].holds(point, threshold) ? 1 : 0;
  }

  POINTSERVE_HD void finish(const Value& counts) const {
    uint32_t best = 0;
    uint32_t most = 0;
    POINTSERVE_UNROLL
    for (uint32_t v = 0; v < kVariants; ++v) {
      if (counts.inliers[v] > most) best = v, most = counts.inliers[v];
    }
    fit->plane = (*planes)[best];
  }
};

struct KeepSide {
  const Fit* fit;
  float threshold;
  bool inliers;
  PointCopier copy;

  POINTSERVE_HD bool keep(uint32_t i) const {
    return fit->plane.holds(copy.rows.local(i), threshold) == inliers;
  }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const { copy(i, rank); }
};

std::optional<std::array<double, 4>> coefficients_of(const Flat& plane, Vec3d local_origin,
                                                     Vec3d sensor) {
  if (!is_finite(plane.normal)) return std::nullopt;
  const Vec3d point = plane.point.as<double>() + local_origin;
  Vec3d normal = plane.normal.as<double>();
  normal = normal / (dot(normal, sensor - point) < 0 ? -norm(normal) : norm(normal));
  return std::array{normal.x, normal.y, normal.z, -dot(normal, point)};
}

}  // namespace

Filtered apply(Executor& executor, const Cloud& cloud, const Plane& step) {
  require_length("threshold", step.threshold);
  require_between("iterations", step.iterations, 1, 10000);
  const auto threshold = static_cast<float>(step.threshold);
  const Subset subset(executor, cloud);
  const Scratch scratch(executor);

  auto* fit = executor.variable<Fit>();
  const PlaneSample sample = take_plane_sample(executor, cloud);
  ransac(executor, cloud, sample, Count(size_t{step.iterations} * kPlanesPerIteration), threshold,
         step.seed, &fit->plane);
  for (uint32_t round = 0; round < kRefits; ++round) {
    reduce(executor, cloud.size, Refit{cloud.rows(), threshold, fit});
  }

  const Variants variants{fit, sample, threshold,
                          executor.allocate<Moments>(kVariants * PlaneSample::kChunks),
                          executor.allocate<VariantPlanes>(1)};
  for_each(executor, Count(kVariants).times(PlaneSample::kChunks), SumVariant{variants});
  for_each(executor, Count(kVariants), FitVariant{variants});
  reduce(executor, cloud.size, ChooseVariant{variants, cloud.rows()});
  const Count kept =
      select(executor, cloud.size, KeepSide{fit, threshold, step.keep_inliers, subset.copier()});

  return {subset.cloud(kept),
          {[all = cloud.size, kept, fit, step, local_origin = cloud.local_origin(),
            sensor = cloud.sensor_position() + cloud.origin](const Executor& done) {
            StepReport report{done.read(all), done.read(kept)};
            report.detail = PlaneReport{
                coefficients_of(done.read(fit).plane, local_origin, sensor),
                step.keep_inliers ? report.points_out : report.points_in - report.points_out};
            return report;
          }}};
}

}  // namespace pointserve::gpu
