#include "gpu/cloud/field_names.hpp"

#include <strings.h>

#include <algorithm>
#include <cctype>

namespace pointserve::gpu {
namespace {

using Names = std::array<const char*, 3>;

// The usual names are the first.
constexpr Names kNormals[] = {
    {"normal_x", "normal_y", "normal_z"}, {"nx", "ny", "nz"}, {"NormalX", "NormalY", "NormalZ"}};
constexpr Names kChannels[] = {{"red", "green", "blue"}, {"r", "g", "b"}};

// How the names of identifiers end, among them LAS's, whose fields are floats in text and in
// CloudCompare's files.
constexpr std::string_view kIdentifierEndings[] = {
    "channel", "class",  "classification", "cluster",   "flag",     "flags",
    "id",      "index",  "instance",       "key_point", "keypoint", "label",
    "line",    "number", "overlap",        "returns",   "ring",     "synthetic",
    "tag",     "type",   "user_data",      "userdata",  "withheld"};

std::optional<Parts> find_parts(const Layout& layout, std::span<const Names> spellings,
                                bool (*suits)(ScalarType)) {
  for (const Names& names : spellings) {
    const Parts parts{layout.find(names[0]), layout.find(names[1]), layout.find(names[2])};
    const auto usable = [suits](const Field* part) { return part != nullptr && suits(part->type); };
    if (std::ranges::all_of(parts, usable)) return parts;
  }
  return std::nullopt;
}

// Each of `added` takes the place of any field of its name.
Layout exchanged(const Layout& layout, std::span<const Field* const> removed,
                 std::span<const Field> added) {
  std::vector<Field> fields;
  for (const Field& field : layout.fields()) {
    const auto displaces = [&](const Field& other) { return field.is_named(other.name); };
    if (&field == removed.front()) {
      fields.insert(fields.end(), added.begin(), added.end());
    } else if (std::ranges::count(removed, &field) == 0 && std::ranges::none_of(added, displaces)) {
      fields.push_back(field);
    }
  }
  return {std::move(fields), layout.stride()};
}

Layout with_names(const Layout& layout, const Parts& parts, const Names& names) {
  if (parts[0]->is_named(names[0])) return layout;
  std::array fields{*parts[0], *parts[1], *parts[2]};
  for (size_t i = 0; i < fields.size(); ++i) fields[i].name = names[i];
  return exchanged(layout, parts, fields);
}

// "laser_id" and "PointSourceId" end in the word "id", and "centroid" does not.
bool ends_in_word(const std::string& name, std::string_view word) {
  if (name.size() < word.size()) return false;
  const size_t start = name.size() - word.size();
  if (::strncasecmp(&name[start], word.data(), word.size()) != 0) return false;
  if (start == 0) return true;
  const auto before = static_cast<unsigned char>(name[start - 1]);
  const auto first = static_cast<unsigned char>(name[start]);
  return std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(first) != 0);
}

}  // namespace

std::optional<Parts> find_normal(const Layout& layout) {
  return find_parts(layout, kNormals, [](ScalarType type) { return is_floating(type); });
}

Layout with_usual_normal(const Layout& layout) {
  const std::optional<Parts> normal = find_normal(layout);
  return normal ? with_names(layout, *normal, kNormals[0]) : layout;
}

bool is_packed_colour(const Field& field) {
  return (field.is_named("rgb") || field.is_named("rgba")) && field.end() == field.offset + 4;
}

std::optional<Parts> find_colour(const Layout& layout) {
  const auto is_byte = [](ScalarType type) { return type == ScalarType::kUint8; };
  if (const auto channels = find_parts(layout, kChannels, is_byte)) return channels;
  const auto packed = std::ranges::find_if(layout.fields(), is_packed_colour);
  if (packed == layout.fields().end()) return std::nullopt;
  return Parts{&*packed, &*packed, &*packed};
}

Layout with_usual_colour(const Layout& layout) {
  const std::optional<Parts> colour = find_colour(layout);
  if (!colour) return layout;
  const Field& first = *colour->front();
  if (!is_packed_colour(first)) return with_names(layout, *colour, kChannels[0]);
  const auto byte = [&first](const char* name, uint32_t at) {
    return Field{name, ScalarType::kUint8, first.offset + at};
  };
  std::vector bytes{byte("red", 2), byte("green", 1), byte("blue", 0)};
  if (first.is_named("rgba")) bytes.push_back(byte("alpha", 3));
  return exchanged(layout, *colour, bytes);
}

bool names_an_identifier(const Field& field) {
  return std::ranges::any_of(kIdentifierEndings,
                             [&](std::string_view word) { return ends_in_word(field.name, word); });
}

Layout renamed(const Layout& layout, std::string_view from, std::string_view to) {
  const Field* old = layout.find(from);
  if (old == nullptr) return layout;
  const Field field{std::string(to), old->type, old->offset, old->count};
  return exchanged(layout, {&old, 1}, {&field, 1});
}

}  // namespace pointserve::gpu
