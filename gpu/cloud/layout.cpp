#include "gpu/cloud/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

char lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

void check_field(const Field& field, uint32_t stride) {
  require_between("the length of a field's name", static_cast<double>(field.name.size()), 0,
                  Layout::kMaxNameLength);
  if (size_of(field.type) == 0 || field.type == ScalarType::kFloat16) {
    throw InvalidArgument(fmt::format("field '{}' has type {}; a point field's type is 1 to 10",
                                      field.name, static_cast<uint32_t>(field.type)));
  }
  if (field.end() > stride) {
    throw InvalidArgument(fmt::format("field '{}' at offset {} ends at byte {}, past point_step {}",
                                      field.name, field.offset, field.end(), stride));
  }
}

}  // namespace

bool Field::is_named(std::string_view other) const {
  return std::ranges::equal(name, other, {}, lower, lower);
}

Layout::Layout(std::vector<Field> fields, uint32_t stride)
    : fields_(std::make_shared<const std::vector<Field>>(std::move(fields))), stride_(stride) {
  require_between("point_step", stride, 1, kMaxStride);
  require_between("the number of fields", static_cast<double>(fields_->size()), 0, kMaxFields);
  for (const Field& field : *fields_) check_field(field, stride);

  for (uint32_t i = 0; i < 3; ++i) {
    axes_[i] =
        static_cast<uint32_t>(&require(std::string_view("xyz").substr(i, 1)) - fields_->data());
    if (!is_floating(axis(i).type) || axis(i).type != axis(0).type) {
      throw InvalidArgument("fields x, y and z must be all float32 or all float64");
    }
    for (const Field& other : *fields_) {
      if (&other != &axis(i) && other.offset < axis(i).end() && axis(i).offset < other.end()) {
        throw InvalidArgument(fmt::format("field '{}' overlaps field '{}'; check their offsets",
                                          other.name, axis(i).name));
      }
    }
  }
}

Layout Layout::xyz() {
  constexpr ScalarType kType = ScalarType::kFloat32;
  static const Layout packed({{"x", kType, 0}, {"y", kType, 4}, {"z", kType, 8}}, 12);
  return packed;
}

const Field* Layout::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(*fields_, [name](const Field& field) { return field.is_named(name); });
  return found != fields_->end() ? &*found : nullptr;
}

const Field& Layout::require_any(std::string_view name) const {
  if (const Field* found = find(name)) return *found;
  throw InvalidArgument(fmt::format("the cloud has no field '{}'; its fields are: {}",
                                    name.substr(0, kMaxNameLength), names()));
}

const Field& Layout::require(std::string_view name) const {
  const Field& found = require_any(name);
  if (found.count != 1) {
    throw InvalidArgument(
        fmt::format("field '{}' holds {} values where one is needed", name, found.count));
  }
  return found;
}

std::string Layout::names() const {
  std::string list;
  for (const Field& field : *fields_) list += (list.empty() ? "" : ", ") + field.name;
  return list;
}

Layout Layout::with(std::initializer_list<const char*> names, ScalarType type) const {
  std::vector<Field> fields = *fields_;
  uint32_t stride = stride_;
  for (const char* name : names) {
    const Field* old = find(name);
    if (old != nullptr && old->count == 1 && size_of(old->type) == size_of(type)) {
      std::ranges::find(fields, old->name, &Field::name)->type = type;
      continue;
    }
    std::erase_if(fields, [name](const Field& field) { return field.is_named(name); });
    stride =
        static_cast<uint32_t>(fields.emplace_back(Field{name, type, round_up(stride, 4)}).end());
  }
  return {std::move(fields), stride};
}

std::optional<uint32_t> Layout::axis_of(const Field& field) const {
  for (uint32_t i = 0; i < 3; ++i) {
    if (&field == &axis(i)) return i;
  }
  return std::nullopt;
}

}  // namespace pointserve::gpu
