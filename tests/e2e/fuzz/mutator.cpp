#include "tests/e2e/fuzz/mutator.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace pointserve::test {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;
using Limits = std::numeric_limits<double>;

// A buffer is one field, and holds most of what an operation reads.
constexpr int kWeightOfData = 8;

constexpr double kEdges[] = {0,
                             -0.0,
                             1,
                             1e-300,
                             1e-45,
                             1e-30,
                             1e-9,
                             1e-3,
                             1e9,
                             1e19,
                             1e30,
                             3.4e38,
                             1e39,
                             Limits::max(),
                             Limits::denorm_min(),
                             Limits::infinity(),
                             Limits::quiet_NaN()};

// The message, and each that is set within it.
void collect(Message& message, std::vector<Message*>& parts) {
  parts.push_back(&message);
  const Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      collect(*reflection.MutableMessage(&message, field), parts);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
      collect(*reflection.MutableRepeatedMessage(&message, field, i), parts);
    }
  }
}

}  // namespace

void Mutator::mutate(Message& message) {
  std::vector<Message*> parts;
  collect(message, parts);
  // A field first and then a part that has it, or each cloud's layout would take most changes.
  std::vector<const Field*> fields;
  // A change of structure is mostly refused at once, so it is the rarer kind.
  const bool values_only = !one_in(5);
  for (const Message* part : parts) {
    const auto& type = *part->GetDescriptor();
    for (int i = 0; i < type.field_count(); ++i) {
      const Field* field = type.field(i);
      const bool is_structure =
          field->message_type() != nullptr || (field->real_containing_oneof() != nullptr &&
                                               !part->GetReflection()->HasField(*part, field));
      if (values_only && is_structure) continue;
      if (std::ranges::count(fields, field) > 0) continue;
      fields.insert(fields.end(), field->type() == Field::TYPE_BYTES ? kWeightOfData : 1, field);
    }
  }
  if (fields.empty()) return change_any_field(message);
  const Field& field = *pick(fields);
  std::erase_if(parts,
                [&](Message* part) { return part->GetDescriptor() != field.containing_type(); });
  change_field(*pick(parts), field);
}

void Mutator::change_any_field(Message& message) {
  const auto& type = *message.GetDescriptor();
  if (type.field_count() > 0) change_field(message, *type.field(below(type.field_count())));
}

void Mutator::change_field(Message& message, const Field& field) {
  const Reflection& reflection = *message.GetReflection();
  if (one_in(10)) return reflection.ClearField(&message, &field);
  if (field.message_type() == nullptr) return change_value(message, field);
  if (!field.is_repeated()) return change_any_field(*reflection.MutableMessage(&message, &field));

  const int size = reflection.FieldSize(message, &field);
  if (size == 0 || one_in(3)) return change_any_field(*reflection.AddMessage(&message, &field));
  const Message& model = reflection.GetRepeatedMessage(message, &field, below(size));
  for (int copies = size < 10 && one_in(10) ? 70 : 1; copies > 0; --copies) {
    reflection.AddMessage(&message, &field)->CopyFrom(model);
  }
  reflection.SwapElements(&message, &field, below(size), size);
}

void Mutator::change_value(Message& message, const Field& field) {
  const Reflection& access = *message.GetReflection();
  const int size = field.is_repeated() ? access.FieldSize(message, &field) : 0;
  const int index = size == 0 || one_in(8) ? size : below(size);

// Reflection has five methods for each type of field.
#define CHANGE(Type, next)                                                              \
  if (!field.is_repeated()) {                                                           \
    return access.Set##Type(&message, &field, next(access.Get##Type(message, &field))); \
  }                                                                                     \
  if (index == size) return access.Add##Type(&message, &field, next({}));               \
  return access.SetRepeated##Type(&message, &field, index,                              \
                                  next(access.GetRepeated##Type(message, &field, index)))

  const auto any_enum = [&](int) -> int {
    return one_in(6) ? integer_near(0) : below(field.enum_type()->value_count());
  };
  const auto opposite = [](bool old) { return !old; };
  const auto any_string = [&](const std::string& old) {
    return field.type() == Field::TYPE_BYTES ? spoiled(old) : text();
  };
  switch (field.cpp_type()) {
    case Field::CPPTYPE_INT32:
      CHANGE(Int32, integer_near);
    case Field::CPPTYPE_INT64:
      CHANGE(Int64, integer_near);
    case Field::CPPTYPE_UINT32:
      CHANGE(UInt32, integer_near);
    case Field::CPPTYPE_UINT64:
      CHANGE(UInt64, integer_near);
    case Field::CPPTYPE_FLOAT:
      CHANGE(Float, real_near);
    case Field::CPPTYPE_DOUBLE:
      CHANGE(Double, real_near);
    case Field::CPPTYPE_BOOL:
      CHANGE(Bool, opposite);
    case Field::CPPTYPE_ENUM:
      CHANGE(EnumValue, any_enum);
    case Field::CPPTYPE_STRING:
      CHANGE(String, any_string);
    case Field::CPPTYPE_MESSAGE:
      break;
  }
#undef CHANGE
}

std::uint64_t Mutator::integer_near(std::uint64_t old) {
  const std::uint64_t nudge = below(3) - 1;
  const auto power = [&](std::size_t bits) { return std::uint64_t{1} << below(bits); };
  // Adding a high bit gives products that wrap around to the right size.
  const std::uint64_t choices[] = {
      below(4),          below(70),         old + nudge,     power(12) + nudge,
      power(33) + nudge, power(64) + nudge, old + power(64), old + (power(8) << 24),
      -below(4)};
  return pick(choices);
}

double Mutator::real_near(double old) {
  const double sign = one_in(4) ? -1 : 1;
  if (one_in(2)) return sign * pick(kEdges);
  return sign * (old == 0 ? 1 : old) * std::pow(10, below(81) / 10.0 - 4);
}

std::string Mutator::text() {
  if (!words_.empty() && !one_in(4)) return pick(words_);
  const std::string odd[] = {"",
                             ".",
                             "/",
                             "{} %s %n",
                             "a\nb",
                             std::string(1, '\0'),
                             "\u00e9\u202e",
                             std::string(129, 'x'),
                             std::string(100'000, 'x')};
  return pick(odd);
}

// Writes one extreme value over a few of the data's numbers, or over a long run of them.
std::string Mutator::spoiled(std::string data) {
  if (data.size() < sizeof(double) || one_in(8)) {
    corrupt(data);
    return data;
  }
  const auto write = [&](auto value) {
    const std::size_t stride = pick(std::initializer_list<std::size_t>{sizeof value, 16, 22, 32});
    std::size_t at = below(data.size() / stride + 1) / (one_in(2) ? 1 : data.size()) * stride +
                     below(3) * sizeof value;
    for (auto left = one_in(2) ? 1 + below(3) : data.size();
         left > 0 && at + sizeof value <= data.size(); --left, at += stride) {
      std::memcpy(&data[at], &value, sizeof value);
    }
  };
  if (one_in(2)) {
    write(static_cast<float>(real_near(1)));
  } else if (one_in(2)) {
    write(real_near(1));
  } else {
    write(static_cast<std::uint32_t>(integer_near(0)));
  }
  return data;
}

void Mutator::corrupt(std::string& bytes) {
  // A request's structure is at its two ends, and its points in between.
  const std::size_t near = below(std::min<std::size_t>(bytes.size(), 150) + 1);
  const std::size_t at = one_in(2) ? near : bytes.size() - near;
  std::string noise(1 + below(8), '\xff');
  if (!one_in(4)) std::ranges::generate(noise, [&] { return static_cast<char>(random_()); });
  switch (below(5)) {
    case 0:
      bytes.resize(at);
      break;
    case 1:
      bytes.insert(at, noise);
      break;
    case 2:
      bytes.erase(at, noise.size());
      break;
    // Protobuf merges a message that follows another.
    case 3:
      bytes += bytes.substr(0, one_in(2) ? at : bytes.size());
      break;
    default:
      bytes.replace(at, 1, 1, noise.front());
  }
}

}  // namespace pointserve::test
