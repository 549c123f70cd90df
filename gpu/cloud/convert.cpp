#include "gpu/cloud/convert.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

struct ConvertValue {
  Rows rows;
  const Conversion* conversions;
  uint32_t width;
  std::byte* output;
  uint32_t stride;
  const uint32_t* first_row;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t i = item / width;
    const Conversion c = conversions[item % width];
    std::byte* row = output + (size_t{i} + (first_row != nullptr ? *first_row : 0)) * stride;
    if (c.kind == Conversion::Kind::kBits) {
      store_bits(row + c.to.offset, size_of(c.to.type), c.from.bits(rows.row(i)));
    } else {
      const bool scaled = c.kind == Conversion::Kind::kScaled;
      c.to.set(row, scaled ? c.from.get(rows.row(i)) * c.scale + c.offset : c.offset);
    }
  }
};

struct OwnIndex {
  uint32_t* indices;

  POINTSERVE_HD void operator()(uint32_t i) const { indices[i] = i; }
};

}  // namespace

void convert_rows(Executor& executor, const Cloud& cloud, std::span<const Conversion> conversions,
                  std::byte* output, uint32_t stride, const uint32_t* first_row) {
  const auto width = static_cast<uint32_t>(conversions.size());
  for_each(executor, cloud.size.times(width),
           ConvertValue{cloud.rows(), executor.variables(conversions), width, output, stride,
                        first_row});
}

Cloud select_fields(Executor& executor, const Cloud& cloud, std::span<const std::string> names) {
  require_between("the number of fields", static_cast<double>(names.size()), 0, Layout::kMaxFields);
  std::vector<Field> fields;
  std::vector<Conversion> conversions;
  uint32_t stride = 0;
  for (const std::string& name : names) {
    const Field& from = cloud.layout.require_any(name);
    for (const Field& earlier : fields) {
      if (earlier.is_named(name)) throw InvalidArgument("fields names '" + name + "' twice");
    }
    const Field& to = fields.emplace_back(Field{from.name, from.type, stride, from.count});
    for (uint32_t i = 0; i < from.count; ++i) {
      conversions.push_back({to.column(i), Conversion::Kind::kBits, from.column(i)});
    }
    stride = static_cast<uint32_t>(to.end());
  }
  for (uint32_t axis = 0; axis < 3; ++axis) {
    const auto is_axis = [&](const Field& field) {
      return field.name == cloud.layout.axis(axis).name;
    };
    if (std::ranges::none_of(fields, is_axis))
      throw InvalidArgument("fields must include x, y and z");
  }

  Cloud selected = cloud;
  selected.layout = Layout(std::move(fields), stride);
  auto* output = executor.allocate<std::byte>(selected.capacity_bytes());
  convert_rows(executor, cloud, conversions, output, stride);
  selected.data = output;
  if (cloud.time.points && selected.layout.find(cloud.time.points->field) == nullptr) {
    selected.time.points.reset();
  }
  return selected;
}

const uint32_t* input_indices(Executor& executor, const Cloud& cloud) {
  if (cloud.lineage.input_index != nullptr) return cloud.lineage.input_index;
  auto* indices = executor.allocate<uint32_t>(cloud.size.capacity());
  for_each(executor, cloud.size, OwnIndex{indices});
  return indices;
}

}  // namespace pointserve::gpu
