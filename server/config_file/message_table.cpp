#include "server/config_file/message_table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/reflection.h>

#include <algorithm>

#include "pointserve/v1/cloud.pb.h"

namespace pointserve::server {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

std::string spelled(std::string_view name) {
  std::string key(name);
  for (char& c : key) c = c == '_' ? '-' : static_cast<char>(std::tolower(c));
  return key;
}

Error must_be(const toml::node& value, const Field& field, std::string_view what) {
  return mistake(value, fmt::format("{} must be {}", spelled(field.name()), what));
}

template <class T>
void store(T value, const Field& field, pb::Message& message,
           void (pb::Reflection::*set)(pb::Message*, const Field*, T) const) {
  const pb::Reflection& reflection = *message.GetReflection();
  field.is_repeated() ? reflection.GetMutableRepeatedFieldRef<T>(&message, &field).Add(value)
                      : (reflection.*set)(&message, &field, std::move(value));
}

template <class T>
void read_scalar(const toml::node& value, const Field& field, pb::Message& message,
                 void (pb::Reflection::*set)(pb::Message*, const Field*, T) const,
                 const char* what) {
  std::optional<T> given = value.value<T>();
  if (!given || value.is_boolean() != std::is_same_v<T, bool>) throw must_be(value, field, what);
  store(*std::move(given), field, message, set);
}

// Every enum starts with PREFIX_UNSPECIFIED.
int enum_number(const toml::node& value, const Field& field) {
  const pb::EnumDescriptor& type = *field.enum_type();
  const std::size_t prefix = type.value(0)->name().rfind('_') + 1;
  std::vector<std::string> names;
  for (int i = 1; i < type.value_count(); ++i) {
    names.push_back(spelled(type.value(i)->name().substr(prefix)));
    if (value.value<std::string>() == names.back()) return type.value(i)->number();
  }
  throw must_be(value, field, fmt::format("one of {}", fmt::join(names, ", ")));
}

void read_value(const toml::node& value, const Field& field, pb::Message& message);

// X, Y and Z, or a matrix's numbers, in rows or not.
void read_numbers(const toml::array& list, const Field& field, pb::Message& part) {
  const pb::Descriptor& type = *part.GetDescriptor();
  if (&type == v1::Vector3::descriptor()) {
    if (list.size() != 3) throw must_be(list, field, "[X, Y, Z]");
    for (int i = 0; i < 3; ++i) read_value(list[i], *type.field(i), part);
  } else if (&type == v1::Pose::descriptor() || &type == v1::Matrix::descriptor()) {
    for (const toml::node& row : list) {
      for (const toml::node* number : one_or_many(row)) read_value(*number, *type.field(0), part);
    }
  } else {
    throw must_be(list, field, "a table");
  }
}

void read_message(const toml::node& value, const Field& field, pb::Message& part) {
  if (part.GetDescriptor() == v1::CloudSource::descriptor()) {
    if (!value.is_string()) throw must_be(value, field, "a file, or an earlier operation's name");
    return static_cast<v1::CloudSource&>(part).set_name(value.as_string()->get());
  }
  if (value.is_array()) return read_numbers(*value.as_array(), field, part);
  if (!value.is_table()) throw must_be(value, field, "a table");
  const std::vector<std::string> keys = keys_of(*part.GetDescriptor());
  for (const auto& [key, inner] : in_order(*value.as_table())) {
    require_known(*key, keys, fmt::format("here there are {}", fmt::join(keys, ", ")));
    read_field(*key, *inner, part);
  }
}

void read_value(const toml::node& value, const Field& field, pb::Message& message) {
  using pb::Reflection;
  const Reflection& reflection = *message.GetReflection();
  constexpr const char* kWhole = "a whole number";
  constexpr const char* kCount = "a whole number, 0 or more";
  switch (field.cpp_type()) {
    case Field::CPPTYPE_DOUBLE:
      return read_scalar<double>(value, field, message, &Reflection::SetDouble, "a number");
    case Field::CPPTYPE_FLOAT:
      return read_scalar<float>(value, field, message, &Reflection::SetFloat, "a number");
    case Field::CPPTYPE_INT32:
      return read_scalar<std::int32_t>(value, field, message, &Reflection::SetInt32, kWhole);
    case Field::CPPTYPE_INT64:
      return read_scalar<std::int64_t>(value, field, message, &Reflection::SetInt64, kWhole);
    case Field::CPPTYPE_UINT32:
      return read_scalar<std::uint32_t>(value, field, message, &Reflection::SetUInt32, kCount);
    case Field::CPPTYPE_UINT64:
      return read_scalar<std::uint64_t>(value, field, message, &Reflection::SetUInt64, kCount);
    case Field::CPPTYPE_BOOL:
      return read_scalar<bool>(value, field, message, &Reflection::SetBool, "true or false");
    case Field::CPPTYPE_STRING:
      return read_scalar<std::string>(value, field, message, &Reflection::SetString, "in quotes");
    case Field::CPPTYPE_ENUM:
      return store<int>(enum_number(value, field), field, message, &Reflection::SetEnumValue);
    case Field::CPPTYPE_MESSAGE:
      return read_message(value, field,
                          field.is_repeated() ? *reflection.AddMessage(&message, &field)
                                              : *reflection.MutableMessage(&message, &field));
  }
}

}  // namespace

std::vector<std::string> keys_of(const pb::Descriptor& type) {
  std::vector<std::string> keys(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) keys[i] = spelled(type.field(i)->name());
  return keys;
}

void read_field(const toml::key& key, const toml::node& value, pb::Message& message) {
  std::string name(key.str());
  std::ranges::replace(name, '-', '_');
  const Field& field = *message.GetDescriptor()->FindFieldByName(name);
  if (const pb::OneofDescriptor* choice = field.real_containing_oneof()) {
    if (const Field* other = message.GetReflection()->GetOneofFieldDescriptor(message, choice)) {
      throw mistake(value, fmt::format("{} and {} cannot share a table; give each its own",
                                       spelled(other->name()), key.str()));
    }
  }
  if (!field.is_repeated()) return read_value(value, field, message);
  for (const toml::node* element : one_or_many(value)) read_value(*element, field, message);
}

}  // namespace pointserve::server
