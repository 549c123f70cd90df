#include "gpu/filters/merge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/cloud/convert.hpp"
#include "gpu/cloud/field_names.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

using enum ScalarType;
using Inputs = std::span<const MergeInput>;

constexpr const char* kTime = "time";

// Where each input starts, among the merged rows and among the input indices.
struct Starts {
  uint32_t row[kMaxMergedClouds + 1];
  uint32_t index[kMaxMergedClouds + 1];
};

struct AddUpSizes {
  Count rows[kMaxMergedClouds];
  Count unfiltered[kMaxMergedClouds];
  Starts* starts;

  POINTSERVE_HD void operator()(uint32_t /*only*/) const {
    POINTSERVE_UNROLL
    for (uint32_t i = 0; i < kMaxMergedClouds; ++i) {
      starts->row[i + 1] = starts->row[i] + rows[i].get();
      starts->index[i + 1] = starts->index[i] + unfiltered[i].get();
    }
  }
};

struct ShiftIndex {
  const uint32_t* from;
  const Starts* starts;
  uint32_t input;
  uint32_t* to;

  POINTSERVE_HD void operator()(uint32_t i) const {
    to[starts->row[input] + i] = starts->index[input] + (from != nullptr ? from[i] : i);
  }
};

std::optional<Stamp> earliest_stamp(Inputs inputs, double max_skew) {
  std::vector<Stamp> stamps;
  for (const MergeInput& input : inputs) {
    if (input.cloud.time.stamp) stamps.push_back(*input.cloud.time.stamp);
  }
  if (stamps.empty()) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(stamps);
  if (seconds_between(first, last) > max_skew) {
    throw InvalidArgument(fmt::format(
        "the inputs' stamps are {:.6g} s apart, more than max_skew {}; send scans of one moment",
        seconds_between(first, last), max_skew));
  }
  return first;
}

double delay_of(const Cloud& cloud, std::optional<Stamp> merged) {
  return cloud.time.stamp ? seconds_between(*merged, *cloud.time.stamp) : 0;
}

// Reads an input's times as seconds from the merged stamp.
TimeReader rebased_times(const Cloud& cloud, std::optional<Stamp> merged) {
  ScanTime time = cloud.time;
  if (time.points->absolute) time.stamp = merged;
  TimeReader reader = time.reader(cloud.layout);
  if (!reader.absolute) reader.offset += delay_of(cloud, merged);
  return reader;
}

size_t count_timed(Inputs inputs, bool absolute) {
  return std::ranges::count_if(inputs, [absolute](const MergeInput& input) {
    return input.cloud.time.points && input.cloud.time.points->absolute == absolute;
  });
}

ScanTime merged_time(Inputs inputs, double max_skew) {
  ScanTime merged{earliest_stamp(inputs, max_skew)};
  const size_t absolute = count_timed(inputs, true);
  const size_t relative = count_timed(inputs, false);
  if (absolute + relative > 0) {
    merged.points = PointTime{.field = kTime, .absolute = relative == 0 && !merged.stamp};
  }
  if (absolute + relative < inputs.size()) {
    merged.unusable = "one of the merged inputs has no times for its points";
  } else if (absolute > 0 && relative > 0 && !merged.stamp) {
    merged.unusable = "the merged inputs mix absolute and relative times, and have no stamps";
  }
  for (const auto& [cloud, unfiltered] : inputs) {
    for (WholeScan scan : cloud.whole_scans()) {
      scan.times.offset +=
          rebased_times(cloud, merged.stamp).offset - cloud.time.reader(cloud.layout).offset;
      merged.sources.push_back(scan);
    }
    merged.span_lost |= cloud.time.span_lost;
    merged.averaged |= cloud.time.averaged;
    if (cloud.time.points && cloud.time.points->deskewed) merged.points->deskewed = true;
    if (cloud.time.unusable != nullptr) merged.unusable = cloud.time.unusable;
    if (!cloud.time.restamp) continue;
    merged.restamp = [others = merged.restamp, own = cloud.time.restamp,
                      delay = delay_of(cloud, merged.stamp)](const Executor& done) {
      return others ? std::max(others(done), own(done) + delay) : own(done) + delay;
    };
  }
  return merged;
}

// Where the inputs have different names for what `find` finds, each gets the usual ones.
void agree_on(std::span<MergeInput> inputs, std::optional<Parts> (*find)(const Layout&),
              Layout (*with_usual)(const Layout&)) {
  const Field* first = nullptr;
  const auto differs = [&](const MergeInput& input) {
    const std::optional<Parts> parts = find(input.cloud.layout);
    if (parts && first == nullptr) first = parts->front();
    return parts && !parts->front()->is_named(first->name);
  };
  if (std::ranges::none_of(inputs, differs)) return;
  for (MergeInput& input : inputs) input.cloud.layout = with_usual(input.cloud.layout);
}

// With one name for one thing, and no field under a name that the merged cloud needs.
std::vector<MergeInput> with_names_reconciled(Inputs given) {
  std::vector<MergeInput> inputs(given.begin(), given.end());
  agree_on(inputs, find_normal, with_usual_normal);
  agree_on(inputs, find_colour, with_usual_colour);
  const bool timed = count_timed(given, true) + count_timed(given, false) > 0;
  for (auto& [cloud, unfiltered] : inputs) {
    cloud.layout = renamed(cloud.layout, kSensorId, "former_sensor_id");
    const Field* times = cloud.time.points ? cloud.layout.find(cloud.time.points->field) : nullptr;
    if (timed && times != cloud.layout.find(kTime)) {
      cloud.layout = renamed(cloud.layout, kTime, "former_time");
    }
  }
  return inputs;
}

// A type that holds the values of both.
ScalarType common_type(const Field& a, const Field& b) {
  if (a.type == b.type || (is_packed_colour(a) && is_packed_colour(b))) return a.type;
  const auto fits_float32 = [](ScalarType type) { return type == kFloat32 || size_of(type) <= 2; };
  if (!is_floating(a.type) && !is_floating(b.type) && fits_float32(a.type) &&
      fits_float32(b.type)) {
    return kInt32;
  }
  return fits_float32(a.type) && fits_float32(b.type) ? kFloat32 : kFloat64;
}

// Whether the merged cloud has its own field in this one's place.
bool is_replaced(const Cloud& cloud, const Field& field) {
  return cloud.layout.axis_of(field) || field.is_named("_") ||
         (cloud.time.points && field.is_named(cloud.time.points->field));
}

// The input whose coordinates the others adopt. One that has no points has no anchor to offer.
const Cloud& reference_of(Inputs inputs) {
  return std::ranges::max_element(inputs, {},
                                  [](const MergeInput& input) {
                                    const Cloud& cloud = input.cloud;
                                    return std::pair(cloud.size.capacity() > 0 &&
                                                         norm(cloud.local_origin()) > kFloat32Reach,
                                                     cloud.size.capacity());
                                  })
      ->cloud;
}

Layout merged_layout(Inputs inputs, bool timed) {
  const bool wide = std::ranges::any_of(inputs, [&](const MergeInput& input) {
    return input.cloud.layout.has_float64_axes() ||
           norm(input.cloud.origin - reference_of(inputs).origin) > kFloat32Reach;
  });
  const ScalarType axes = wide ? kFloat64 : kFloat32;
  std::vector<Field> fields{{"x", axes}, {"y", axes}, {"z", axes}};
  for (const MergeInput& input : inputs) {
    for (const Field& field : input.cloud.layout.fields()) {
      if (is_replaced(input.cloud, field)) continue;
      const auto same =
          std::ranges::find_if(fields, [&](const Field& f) { return f.is_named(field.name); });
      if (same == fields.end()) {
        fields.push_back(field);
      } else {
        same->type = common_type(*same, field);
        same->count = std::max(same->count, field.count);
      }
    }
  }
  // An absolute time may be far from the stamp, if there is one at all.
  if (timed) fields.push_back({kTime, count_timed(inputs, true) > 0 ? kFloat64 : kFloat32});
  fields.push_back({kSensorId, kUint8});

  uint32_t stride = 0;
  for (Field& field : fields) {
    field.offset = stride;
    stride = static_cast<uint32_t>(field.end());
  }
  return {std::move(fields), round_up(stride, 4)};
}

Conversion conversion_to(const Cloud& merged, const Field& field, uint32_t element,
                         const Cloud& cloud, uint32_t sensor) {
  using enum Conversion::Kind;
  const Column to = field.column(element);
  if (const auto axis = merged.layout.axis_of(field)) {
    return {to, kScaled, cloud.layout.axis(*axis).column(), 1,
            (cloud.origin - merged.origin)[*axis]};
  }
  if (field.is_named(kSensorId)) return {.to = to, .offset = static_cast<double>(sensor)};
  if (merged.time.points && field.is_named(kTime)) {
    if (!cloud.time.points) return {.to = to, .offset = delay_of(cloud, merged.time.stamp)};
    const TimeReader times = rebased_times(cloud, merged.time.stamp);
    return {to, kScaled, times.column, times.unit, times.offset};
  }
  const Field* from = cloud.layout.find(field.name);
  if (from == nullptr && field.is_named("alpha") && field.type == kUint8) {
    return {.to = to, .offset = 255};  // Opaque.
  }
  if (from == nullptr || element >= from->count) return {to};
  const bool same =
      from->type == field.type || (is_packed_colour(*from) && is_packed_colour(field));
  return {to, same ? kBits : kScaled, from->column(element)};
}

std::vector<Conversion> conversions(const Cloud& merged, const Cloud& cloud, uint32_t sensor) {
  std::vector<Conversion> all;
  for (const Field& field : merged.layout.fields()) {
    for (uint32_t i = 0; i < field.count; ++i)
      all.push_back(conversion_to(merged, field, i, cloud, sensor));
  }
  for (auto at = static_cast<uint32_t>(merged.layout.fields().back().end()); at % 4 != 0; ++at) {
    all.push_back({{at, kUint8}});
  }
  return all;
}

}  // namespace

Cloud merge(Executor& executor, Inputs given, double max_skew) {
  require_between("the number of inputs", static_cast<double>(given.size()), 1, kMaxMergedClouds);
  require_between("max_skew", max_skew, 0, kLatestSecond);
  const std::vector<MergeInput> inputs = with_names_reconciled(given);
  AddUpSizes add_up{.starts = executor.variable<Starts>()};
  size_t capacity = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    add_up.rows[i] = inputs[i].cloud.size;
    add_up.unfiltered[i] = inputs[i].unfiltered;
    capacity += inputs[i].cloud.size.capacity();
  }

  const Cloud& reference = reference_of(inputs);
  const ScanTime time = merged_time(inputs, max_skew);
  Cloud merged{merged_layout(inputs, time.points.has_value()), nullptr,
               Count(&add_up.starts->row[kMaxMergedClouds], capacity), reference.origin};
  merged.time = time;
  merged.anchor = reference.anchor;
  merged.finite = std::ranges::all_of(inputs, [](const auto& input) { return input.cloud.finite; });
  auto* output = executor.allocate<std::byte>(merged.capacity_bytes());
  auto* indices =
      reference.lineage.tracks_input_index ? executor.allocate<uint32_t>(capacity) : nullptr;
  merged.data = output;
  merged.lineage = {indices != nullptr, indices};

  for_each(executor, Count(1), add_up);
  for (uint32_t i = 0; i < inputs.size(); ++i) {
    const Cloud& cloud = inputs[i].cloud;
    merged.sensors.push_back(cloud.sensor_position() + cloud.origin - merged.origin);
    convert_rows(executor, cloud, conversions(merged, cloud, i), output, merged.layout.stride(),
                 &add_up.starts->row[i]);
    if (indices != nullptr) {
      for_each(executor, cloud.size,
               ShiftIndex{cloud.lineage.input_index, add_up.starts, i, indices});
    }
  }
  return merged;
}

}  // namespace pointserve::gpu
