// RANSAC scores its planes on a sample of the points, which makes many of them cheap at any size of
// cloud. The winner is then refitted to all its inliers, several times, and the best refit is kept.

#include "gpu/cloud/subset.hpp"
#include "gpu/filters/steps.hpp"
#include "gpu/math/symmetric.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kPlanesPerIteration = 8;
constexpr uint32_t kSampleChunks = 64;
constexpr uint32_t kChunk = 128;
constexpr uint32_t kRefits = 3;

// In local coordinates. No point is near one whose normal is NaN.
struct Flat {
  Vec3f point;
  Vec3f normal{NAN, NAN, NAN};

  POINTSERVE_HD bool holds(Vec3f other, float threshold) const {
    return std::abs(dot(normal, other - point)) < threshold;
  }
};

struct Fit {
  Flat next;  // To be counted, and refitted.
  Flat best;
  uint32_t inliers = 0;
};

struct alignas(16) SampleChunk {
  float x[kChunk], y[kChunk], z[kChunk];
};

struct TakeSample {
  Rows rows;
  Count count;
  SampleChunk* chunks;

  POINTSERVE_HD void operator()(uint32_t s) const {
    const uint32_t size = count.get();
    const uint32_t i = size > kSampleChunks * kChunk ? spread_index(s, size) : s;
    const Vec3f point = i < size ? rows.local(i) : Vec3f{NAN, NAN, NAN};
    SampleChunk& chunk = chunks[s / kChunk];
    chunk.x[s % kChunk] = point.x;
    chunk.y[s % kChunk] = point.y;
    chunk.z[s % kChunk] = point.z;
  }
};

struct DrawPlane {
  Rows rows;
  Count count;
  uint64_t seed;
  Flat* planes;
  uint32_t* scores;

  POINTSERVE_HD void operator()(uint32_t p) const {
    scores[p] = 0;
    planes[p] = {};
    const uint32_t size = count.get();
    constexpr uint32_t kTries = 16;  // Equal and collinear points span no plane.
    for (uint32_t draw = 3 * kTries * p; size >= 3 && draw < 3 * kTries * (p + 1); draw += 3) {
      const Vec3f a = pick(draw, size);
      const Vec3d u = (pick(draw + 1, size) - a).as<double>();
      const Vec3d v = (pick(draw + 2, size) - a).as<double>();
      const Vec3d normal = cross(u, v);
      if (squared_norm(normal) > 1e-10 * squared_norm(u) * squared_norm(v)) {
        planes[p] = {a, (normal / norm(normal)).as<float>()};
        return;
      }
    }
  }

  POINTSERVE_HD Vec3f pick(uint32_t draw, uint32_t size) const {
    return rows.local((mix(mix(seed) + draw) >> 32) * size >> 32);
  }

  // SplitMix64's output function.
  POINTSERVE_HD static uint64_t mix(uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }
};

struct ScorePlane {
  const Flat* planes;
  uint32_t plane_count;
  const SampleChunk* chunks;
  Count count;
  float threshold;
  uint32_t* scores;

  POINTSERVE_HD void operator()(uint32_t item) const {
    if (item / plane_count * kChunk >= count.get()) return;
    const Flat plane = planes[item % plane_count];
    const SampleChunk& chunk = chunks[item / plane_count];
    uint32_t score = 0;
    POINTSERVE_UNROLL_BY(32)
    for (uint32_t k = 0; k < kChunk; ++k) {
      score += plane.holds({chunk.x[k], chunk.y[k], chunk.z[k]}, threshold) ? 1 : 0;
    }
    atomic_add(scores + item % plane_count, score);
  }
};

struct ChoosePlane {
  struct Value {
    uint64_t rank = 0;  // The score, then the earlier plane.

    POINTSERVE_HD void merge(const Value& other) { rank = greater(rank, other.rank); }
  };

  const Flat* planes;
  const uint32_t* scores;
  Fit* fit;

  POINTSERVE_HD void add(Value& best, uint32_t p) const {
    if (is_finite(planes[p].normal)) best.merge({uint64_t{scores[p]} << 32 | ~p});
  }
  POINTSERVE_HD void finish(const Value& best) const {
    if (best.rank != 0) fit->next = fit->best = planes[~static_cast<uint32_t>(best.rank)];
  }
};

struct Refit {
  struct Value {
    Vec3d sum;
    Sym3<double> squares;
    uint32_t count = 0;

    POINTSERVE_HD void merge(const Value& other) {
      sum = sum + other.sum;
      squares = squares + other.squares;
      count += other.count;
    }
  };

  Rows rows;
  float threshold;
  bool competes;  // RANSAC's own plane does not.
  Fit* fit;

  POINTSERVE_HD void add(Value& inliers, uint32_t i) const {
    const Vec3f point = rows.local(i);
    const Flat plane = fit->next;
    if (!plane.holds(point, threshold)) return;
    const Vec3d offset = (point - plane.point).as<double>();
    inliers.merge({offset, Sym3<double>::outer(offset), 1});
  }

  POINTSERVE_HD void finish(const Value& inliers) const {
    if (competes && inliers.count > fit->inliers) *fit = {fit->next, fit->next, inliers.count};
    if (inliers.count < 3) return;
    const Vec3d mean = inliers.sum / inliers.count;
    const Sym3<double> scatter = inliers.squares - Sym3<double>::outer(mean) * inliers.count;
    fit->next = {(fit->next.point.as<double>() + mean).as<float>(),
                 smallest_eigenpair(scatter).vector.as<float>()};
  }
};

struct KeepSide {
  const Fit* fit;
  float threshold;
  bool inliers;
  PointCopier copy;

  POINTSERVE_HD bool keep(uint32_t i) const {
    return fit->best.holds(copy.rows.local(i), threshold) == inliers;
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

  const Count draws(step.iterations * kPlanesPerIteration);
  auto* planes = executor.allocate<Flat>(draws.capacity());
  auto* scores = executor.allocate<uint32_t>(draws.capacity());
  auto* chunks = executor.allocate<SampleChunk>(kSampleChunks);
  auto* fit = executor.variable<Fit>();
  const Rows rows = cloud.rows();
  for_each(executor, Count(kSampleChunks * kChunk), TakeSample{rows, cloud.size, chunks});
  for_each(executor, draws, DrawPlane{rows, cloud.size, step.seed, planes, scores});
  for_each(executor, draws.times(kSampleChunks),
           ScorePlane{planes, draws.capacity(), chunks, cloud.size, threshold, scores});
  reduce(executor, draws, ChoosePlane{planes, scores, fit});
  for (uint32_t round = 0; round <= kRefits; ++round) {
    reduce(executor, cloud.size, Refit{rows, threshold, round > 0, fit});
  }
  const Count kept =
      select(executor, cloud.size, KeepSide{fit, threshold, step.keep_inliers, subset.copier()});

  return {subset.cloud(kept),
          {[all = cloud.size, kept, fit, step, local_origin = cloud.local_origin(),
            sensor = cloud.sensor_position() + cloud.origin](const Executor& done) {
            StepReport report{done.read(all), done.read(kept)};
            report.detail = PlaneReport{
                coefficients_of(done.read(fit).best, local_origin, sensor),
                step.keep_inliers ? report.points_out : report.points_in - report.points_out};
            return report;
          }}};
}

}  // namespace pointserve::gpu
