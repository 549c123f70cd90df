#include "gpu/segmentation/ransac.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/runtime/atomics.hpp"

namespace pointserve::gpu {
namespace {

struct TakeSample {
  Rows rows;
  Count count;
  SampleChunk* chunks;

  POINTSERVE_HD void operator()(uint32_t s) const {
    const uint32_t size = count.get();
    const uint32_t i =
        size > PlaneSample::kChunks * SampleChunk::kPoints ? spread_index(s, size) : s;
    const Vec3f point = i < size ? rows.local(i) : Vec3f{NAN, NAN, NAN};
    SampleChunk& chunk = chunks[s / SampleChunk::kPoints];
    chunk.x[s % SampleChunk::kPoints] = point.x;
    chunk.y[s % SampleChunk::kPoints] = point.y;
    chunk.z[s % SampleChunk::kPoints] = point.z;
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
    return rows.local(uint64_t{random_word(seed, draw)} * size >> 32);
  }
};

struct ScorePlane {
  const Flat* planes;
  uint32_t plane_count;
  PlaneSample sample;
  float threshold;
  uint32_t* scores;

  POINTSERVE_HD void operator()(uint32_t item) const {
    if (sample.is_empty(item / plane_count)) return;
    const Flat plane = planes[item % plane_count];
    const SampleChunk& chunk = sample.chunks[item / plane_count];
    uint32_t score = 0;
    POINTSERVE_UNROLL_BY(32)
    for (uint32_t k = 0; k < SampleChunk::kPoints; ++k) {
      score += plane.holds(chunk[k], threshold) ? 1 : 0;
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
  Flat* chosen;

  POINTSERVE_HD void add(Value& best, uint32_t p) const {
    if (is_finite(planes[p].normal)) best.merge({uint64_t{scores[p]} << 32 | ~p});
  }
  POINTSERVE_HD void finish(const Value& best) const {
    if (best.rank != 0) *chosen = planes[~static_cast<uint32_t>(best.rank)];
  }
};

}  // namespace

PlaneSample take_plane_sample(Executor& executor, const Cloud& cloud) {
  auto* chunks = executor.allocate<SampleChunk>(PlaneSample::kChunks);
  for_each(executor, Count(PlaneSample::kChunks).times(SampleChunk::kPoints),
           TakeSample{cloud.rows(), cloud.size, chunks});
  return {chunks, cloud.size};
}

void ransac(Executor& executor, const Cloud& cloud, PlaneSample sample, Count draws,
            float threshold, uint64_t seed, Flat* chosen) {
  const Scratch scratch(executor);
  auto* planes = executor.allocate<Flat>(draws.capacity());
  auto* scores = executor.allocate<uint32_t>(draws.capacity());
  for_each(executor, draws, DrawPlane{cloud.rows(), cloud.size, seed, planes, scores});
  for_each(executor, draws.times(PlaneSample::kChunks),
           ScorePlane{planes, draws.capacity(), sample, threshold, scores});
  reduce(executor, draws, ChoosePlane{planes, scores, chosen});
}

}  // namespace pointserve::gpu
