#include "gpu/filters/cell_means.hpp"

#include <algorithm>

#include "gpu/cloud/field_names.hpp"
#include "gpu/primitives/for_each.hpp"

namespace pointserve::gpu {
namespace {

enum class Blend : uint32_t { kMean, kColour, kFirst };

// The unit of work within a row. Together a row's channels cover every byte once.
struct Channel {
  Column column;
  Blend blend;
};

// An integer is an identifier unless it is named here: a mean of unknown codes means nothing.
constexpr std::string_view kIntegerMeasurements[] = {
    "alpha",       "ambient",      "amplitude", "azimuth",     "b",     "blue",  "confidence",
    "depth",       "distance",     "elevation", "g",           "green", "i",     "intensity",
    "near_ir",     "nir",          "noise",     "offset_time", "r",     "range", "red",
    "reflectance", "reflectivity", "remission", "signal",      "t",     "time",  "time_stamp",
    "timestamp"};

bool is_measurement(const Field& field) {
  if (is_floating(field.type)) return !names_an_identifier(field);
  const auto is_it = [&field](std::string_view name) { return field.is_named(name); };
  // A float64 sum would round 64-bit integers.
  return size_of(field.type) <= 4 && std::ranges::any_of(kIntegerMeasurements, is_it);
}

std::vector<Channel> averaged_channels(const Layout& layout) {
  std::vector<Channel> channels;
  for (const Field& field : layout.fields()) {
    if (is_packed_colour(field)) {
      for (uint32_t i = 0; i < 4; ++i) {
        channels.push_back({{field.offset + i, ScalarType::kUint8}, Blend::kColour});
      }
    } else if (is_measurement(field)) {
      for (uint32_t i = 0; i < field.count; ++i)
        channels.push_back({field.column(i), Blend::kMean});
    }
  }
  std::ranges::stable_sort(channels, {}, [](const Channel& c) { return c.column.offset; });
  return channels;
}

std::vector<Channel> channels_of(const Layout& layout) {
  std::vector<Channel> channels;
  uint32_t covered = 0;
  const auto copy_up_to = [&](uint32_t offset) {
    while (covered < offset) {
      const ScalarType type = offset - covered >= 4   ? ScalarType::kUint32
                              : offset - covered >= 2 ? ScalarType::kUint16
                                                      : ScalarType::kUint8;
      channels.push_back({{covered, type}, Blend::kFirst});
      covered += size_of(type);
    }
  };
  for (const Channel& channel : averaged_channels(layout)) {
    if (channel.column.offset < covered) continue;  // Another name for the same bytes.
    copy_up_to(channel.column.offset);
    channels.push_back(channel);
    covered += size_of(channel.column.type);
  }
  copy_up_to(layout.stride());
  return channels;
}

// A crowded cell must not become one thread's long walk. So the sorted points are cut into windows,
// those that lie within one cell are summed in parallel, and the cell adds up those sums.
constexpr uint32_t kWindow = 32;

// A GPU thread asks for several values before it waits for any.
#ifdef __CUDA_ARCH__
constexpr uint32_t kBatch = 8;
#else
constexpr uint32_t kBatch = 1;
#endif

struct SortedRows {
  Rows rows;
  Groups cells;
  const Channel* channels;
  uint32_t channel_count;
  double* window_sums;

  POINTSERVE_HD double sum(Column column, uint32_t begin, uint32_t end) const {
    // The usual type as a constant, which leaves its loop without a branch.
    constexpr ScalarType kUsual = ScalarType::kFloat32;
    return column.type == kUsual ? walk({column.offset, kUsual}, begin, end)
                                 : walk(column, begin, end);
  }

  POINTSERVE_HD double walk(Column column, uint32_t begin, uint32_t end) const {
    double total = 0;
    for (uint32_t first = begin; first < end; first += kBatch) {
      const std::byte* row[kBatch];
      uint64_t bits[kBatch];
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kBatch; ++k)
        row[k] = rows.row(cells.order[lesser(first + k, end - 1)]);
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kBatch; ++k) bits[k] = column.bits(row[k]);
      POINTSERVE_UNROLL
      for (uint32_t k = 0; k < kBatch; ++k) {
        const double value = decode(bits[k], column.type);
        total += first + k < end ? value : 0;
      }
    }
    return total;
  }
};

struct SumWindow {
  SortedRows sorted;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t begin = item / sorted.channel_count * kWindow;
    const uint32_t end = begin + kWindow;
    const Channel channel = sorted.channels[item % sorted.channel_count];
    if (channel.blend == Blend::kFirst || end > sorted.cells.members.get()) return;
    if (!sorted.cells.same_key(begin, end - 1)) return;
    sorted.window_sums[item] = sorted.sum(channel.column, begin, end);
  }
};

struct Blending {
  SortedRows sorted;
  const uint32_t* chosen;
  std::byte* output;
  PointCopier::Tag input_index;

  POINTSERVE_HD uint32_t cell_of(uint32_t rank) const {
    return chosen != nullptr ? chosen[rank] : rank;
  }

  POINTSERVE_HD void write_mean(std::byte* row, uint32_t c, uint32_t begin, uint32_t end) const {
    const auto [column, blend] = sorted.channels[c];
    const double mean = sum(column, c, begin, end) / (end - begin);
    column.set(row, blend == Blend::kColour ? std::floor(mean) : mean);  // PCL rounds colour down.
  }

  POINTSERVE_HD double sum(Column column, uint32_t c, uint32_t begin, uint32_t end) const {
    const uint32_t first = ceil_div(begin, kWindow);
    const uint32_t last = end / kWindow;
    if (first >= last) return sorted.sum(column, begin, end);
    double total = sorted.sum(column, begin, first * kWindow);
    for (uint32_t window = first; window < last; window += 2 * kBatch) {
      POINTSERVE_UNROLL
      for (uint32_t k = window; k < window + 2 * kBatch; ++k) {
        total += k < last ? sorted.window_sums[size_t{k} * sorted.channel_count + c] : 0;
      }
    }
    return total + sorted.sum(column, last * kWindow, end);
  }
};

// A GPU has a thread for each channel of each cell,
struct BlendChannel : Blending {
  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t rank = item / sorted.channel_count;
    const uint32_t c = item % sorted.channel_count;
    const uint32_t begin = sorted.cells.begin(cell_of(rank));
    const uint32_t end = sorted.cells.end(cell_of(rank));
    const auto [column, blend] = sorted.channels[c];
    std::byte* row = output + size_t{rank} * sorted.rows.stride;
    if (c == 0 && input_index.to != nullptr) input_index.copy(sorted.cells.order[begin], rank);
    if (blend != Blend::kFirst && end - begin > 1) return write_mean(row, c, begin, end);
    const uint64_t first = column.bits(sorted.rows.row(sorted.cells.order[begin]));
    store_bits(row + column.offset, size_of(column.type), first);
  }
};

// and a CPU starts from a copy of the first point, which for a cell of one is all.
struct BlendCell : Blending {
  POINTSERVE_HD void operator()(uint32_t rank) const {
    const uint32_t begin = sorted.cells.begin(cell_of(rank));
    const uint32_t end = sorted.cells.end(cell_of(rank));
    input_index.copy(sorted.cells.order[begin], rank);
    std::byte* row = sorted.rows.copy_row(sorted.cells.order[begin], output, rank);
    for (uint32_t c = 0; c < sorted.channel_count && end - begin > 1; ++c) {
      if (sorted.channels[c].blend != Blend::kFirst) write_mean(row, c, begin, end);
    }
  }
};

}  // namespace

void write_cell_means(Executor& executor, const Layout& layout, const Groups& cells,
                      const uint32_t* chosen, Count count, const PointCopier& copier) {
  const std::vector<Channel> channels = channels_of(layout);
  const auto width = static_cast<uint32_t>(channels.size());
  const Count sums = Count(cells.members.capacity() / kWindow).times(width);
  const SortedRows sorted{copier.rows, cells, executor.variables<Channel>(channels), width,
                          executor.allocate<double>(sums.capacity())};
  for_each(executor, sums, SumWindow{sorted});
  const Blending blending{sorted, chosen, copier.output, copier.input_index};
  POINTSERVE_RETURN_IF_CUDA(executor,
                            for_each(executor, count.times(width), BlendChannel{blending}));
  for_each(executor, count, BlendCell{blending});
}

}  // namespace pointserve::gpu
