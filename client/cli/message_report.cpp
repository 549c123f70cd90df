#include <google/protobuf/reflection.h>

#include <nlohmann/json.hpp>

#include "client/cli/descriptors.hpp"
#include "client/cli/report.hpp"
#include "pointserve/v1/geometry.pb.h"

namespace pointserve::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

template <typename T>
Report read_field(const pb::Message& message, const Field& field,
                  T (pb::Reflection::*get)(const pb::Message&, const Field*) const) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (!field.is_repeated()) return (reflection.*get)(message, &field);
  Report list = Report::array();
  for (const T& value : reflection.GetRepeatedFieldRef<T>(message, &field)) list.push_back(value);
  return list;
}

Report read_enum(const pb::Message& message, const Field& field) {
  const auto name = [&](int number) {
    const pb::EnumValueDescriptor* value = field.enum_type()->FindValueByNumber(number);
    return value != nullptr ? Report(short_name(*value)) : Report(number);
  };
  Report numbers = read_field(message, field, &pb::Reflection::GetEnumValue);
  for (Report& number : numbers) number = name(number.get<int>());  // a scalar is its one element
  return numbers;
}

Report read_message(const pb::Message& message, const Field& field) {
  const pb::Reflection& reflection = *message.GetReflection();
  if (!field.is_repeated()) return to_report(reflection.GetMessage(message, &field));
  Report list = Report::array();
  for (int i = 0; i < reflection.FieldSize(message, &field); ++i) {
    list.push_back(to_report(reflection.GetRepeatedMessage(message, &field, i)));
  }
  return list;
}

Report read_any(const pb::Message& message, const Field& field) {
  // clang-format off
  switch (field.cpp_type()) {
    case Field::CPPTYPE_DOUBLE: return read_field(message, field, &pb::Reflection::GetDouble);
    case Field::CPPTYPE_FLOAT: return read_field(message, field, &pb::Reflection::GetFloat);
    case Field::CPPTYPE_INT32: return read_field(message, field, &pb::Reflection::GetInt32);
    case Field::CPPTYPE_INT64: return read_field(message, field, &pb::Reflection::GetInt64);
    case Field::CPPTYPE_UINT32: return read_field(message, field, &pb::Reflection::GetUInt32);
    case Field::CPPTYPE_UINT64: return read_field(message, field, &pb::Reflection::GetUInt64);
    case Field::CPPTYPE_BOOL: return read_field(message, field, &pb::Reflection::GetBool);
    case Field::CPPTYPE_STRING: return read_field(message, field, &pb::Reflection::GetString);
    case Field::CPPTYPE_ENUM: return read_enum(message, field);
    default: return read_message(message, field);
  }
  // clang-format on
}

}  // namespace

Report to_report(const pb::Message& message) {
  if (const auto* pose = pb::DynamicCastToGenerated<v1::Pose>(&message)) {
    Report rows = Report::array();
    for (int i = 0; i < pose->matrix_size(); ++i) rows[i / 4].push_back(pose->matrix(i));
    return rows;
  }
  if (const auto* vector = pb::DynamicCastToGenerated<v1::Vector3>(&message)) {
    return {vector->x(), vector->y(), vector->z()};
  }
  Report report = Report::object();
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field& field = *message.GetDescriptor()->field(i);
    const bool absent = field.has_presence() && !message.GetReflection()->HasField(message, &field);
    if (absent || field.type() == Field::TYPE_BYTES) continue;
    std::string key(field.name());
    if (key.starts_with("t_")) key[0] = 'T';  // a pose's name, as it is written outside protobuf
    report[key] = read_any(message, field);
  }
  return report;
}

}  // namespace pointserve::cli
