// The curve is fitted to a sample of the points. It spans the sample's box without its extremes:
// over the whole extent, one stray would leave the rest in a single cell. And its cells are as fine
// as the sample's spacing needs, for a cloud may be dense in places that are far apart.

#include "gpu/search/curve_order.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/primitives/sort.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/search/hilbert.hpp"

namespace pointserve::gpu {
namespace {

constexpr uint32_t kSamples = 64;
constexpr uint32_t kTrimmed = 1;
constexpr uint32_t kMostBits = 21;  // For each axis.

POINTSERVE_HD uint32_t exponent_of(float positive) {
  return bits_as<uint32_t>(positive) >> 23;
}

struct Scale {
  // Of the distances from each sample to its nearest other.
  uint32_t spacings = 0;
  uint32_t exponent_sum = 0;
  uint32_t key_bits = 0;
};

struct Sampling {
  struct alignas(16) Values {
    float at[kSamples];
  };

  Rows rows;
  Count count;
  Values* axes;
  Box<float>* bulk;
  Scale* scale;
};

struct TakeSample : Sampling {
  POINTSERVE_HD void operator()(uint32_t s) const {
    const Vec3f point = count.get() > 0 ? sample(s, count.get()) : Vec3f{};
    for (uint32_t axis = 0; axis < 3; ++axis) axes[axis].at[s] = point[axis];
  }

  // Holes and no-returns say nothing of where the cloud is.
  POINTSERVE_HD Vec3f sample(uint32_t s, uint32_t size) const {
    for (; s < 64 * kSamples; s += kSamples) {
      const uint32_t i = spread_index(s, size);
      if (rows.is_return(i)) return rows.local(i);
    }
    return {};
  }
};

// Four items for each sample: its rank along each axis, and its spacing.
struct MeasureSample : Sampling {
  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t axis = item / kSamples;
    const uint32_t s = item % kSamples;
    if (axis == 3) return add_spacing(s);
    const Values values = axes[axis];
    const float own = axes[axis].at[s];
    uint32_t rank = 0;
    POINTSERVE_UNROLL
    for (uint32_t other = 0; other < kSamples; ++other) {
      rank += (other < s ? values.at[other] <= own : values.at[other] < own) ? 1 : 0;
    }
    if (rank == kTrimmed) bulk->min.set(axis, own);
    if (rank == kSamples - 1 - kTrimmed) bulk->max.set(axis, own);
  }

  POINTSERVE_HD void add_spacing(uint32_t s) const {
    const auto point = [this](uint32_t i) {
      return Vec3f{axes[0].at[i], axes[1].at[i], axes[2].at[i]};
    };
    float nearest = kInfinity;
    POINTSERVE_UNROLL
    for (uint32_t other = 0; other < kSamples; ++other) {
      const float distance = squared_norm(point(other) - point(s));
      nearest = lesser(nearest, distance > 0 ? distance : kInfinity);
    }
    if (nearest == kInfinity) return;
    atomic_add(&scale->spacings, 1);
    atomic_add(&scale->exponent_sum, exponent_of(std::sqrt(nearest)));
  }
};

struct WriteKey : Sampling {
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t i) const {
    const Box<float> box = *bulk;
    const Vec3f extent = box.max - box.min;
    const float side = 4 * greater(greater(extent.x, extent.y), extent.z);
    const uint32_t bits = bits_for(side);
    if (i == 0) scale->key_bits = 3 * bits;

    const auto cells = static_cast<float>(1U << bits);
    const Vec3f at = (rows.local(i) - (box.min / 2 + box.max / 2)) * (cells / side);
    // Points beyond the cube go to its faces. Written so that NaN, from a side of 0, does too.
    const auto cell = [cells](float offset) {
      return static_cast<uint32_t>(lesser(cells - 1, greater(0.0F, offset + cells / 2)));
    };
    const uint64_t key = hilbert_index({cell(at.x), cell(at.y), cell(at.z)}, bits);
    keys.word(i, 0) = static_cast<uint32_t>(key);
    keys.word(i, 1) = key >> 32;
  }

  // Scans are surfaces, so four times the points need one more bit. So does each doubling of the
  // side beyond the usual multiple of the sample's spacing.
  POINTSERVE_HD uint32_t bits_for(float side) const {
    constexpr uint32_t kUsualSpread = 9;
    const uint32_t usual =
        scale->spacings > 0 ? scale->exponent_sum / scale->spacings + kUsualSpread : kNoIndex;
    const uint32_t extra = greater(exponent_of(side), usual) - usual;
    return lesser((bit_width(count.get()) + 1) / 2 + 3 + extra, kMostBits);
  }
};

// Points that survive from an earlier tree are still in order along its curve.
struct ClearPlace {
  uint32_t* places;

  POINTSERVE_HD void operator()(uint32_t place) const { places[place] = kNoIndex; }
};

struct TakeOldPlace {
  const uint32_t* old_ranks;
  uint32_t* places;

  POINTSERVE_HD void operator()(uint32_t i) const { places[old_ranks[i]] = i; }
};

struct CloseGaps {
  const uint32_t* places;
  uint32_t* order;

  POINTSERVE_HD bool keep(uint32_t place) const { return places[place] != kNoIndex; }
  POINTSERVE_HD void emit(uint32_t place, uint32_t rank) const { order[rank] = places[place]; }
};

const uint32_t* inherited_order(Executor& executor, const Cloud& cloud) {
  const Count all(cloud.size.capacity());
  auto* order = executor.allocate<uint32_t>(all.capacity());
  auto* places = executor.allocate<uint32_t>(all.capacity());
  for_each(executor, all, ClearPlace{places});
  for_each(executor, cloud.size, TakeOldPlace{cloud.lineage.curve_rank, places});
  select(executor, all, CloseGaps{places, order});
  return order;
}

}  // namespace

const uint32_t* order_along_curve(Executor& executor, const Cloud& cloud, Box<float>* bulk) {
  const Sampling sampling{cloud.rows(), cloud.size, executor.allocate<Sampling::Values>(3), bulk,
                          executor.variable<Scale>()};
  for_each(executor, Count(kSamples), TakeSample{sampling});
  for_each(executor, Count(4 * kSamples), MeasureSample{sampling});
  if (cloud.lineage.curve_rank != nullptr) return inherited_order(executor, cloud);

  const auto keys =
      SortKeys::allocate(executor, cloud.size, &sampling.scale->key_bits, 3 * kMostBits);
  for_each(executor, cloud.size, WriteKey{sampling, keys});
  return sorted_order(executor, cloud.size, keys);
}

}  // namespace pointserve::gpu
