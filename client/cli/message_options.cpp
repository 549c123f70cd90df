#include "client/cli/message_options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "client/cli/descriptors.hpp"
#include "client/cli/help.hpp"
#include "common/io/matrix.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

// CLI11 would read 010 as octal.
std::string without_leading_zeros(std::string number) {
  while (number.size() > 1 && number[0] == '0' &&
         std::isdigit(static_cast<unsigned char>(number[1])) != 0)
    number.erase(0, 1);
  return number;
}

// Empty if the text is a number of that kind.
template <typename T>
std::string number_error(const std::string& text) {
  const std::optional<double> number = io::parse_double(text);
  if constexpr (std::is_integral_v<T>) {
    const bool fits = number && *number == std::trunc(*number) &&
                      *number >= static_cast<double>(std::numeric_limits<T>::min()) &&
                      *number <= static_cast<double>(std::numeric_limits<T>::max());
    return fits ? ""
                : fmt::format("{} is not a whole number from {} to {}", io::quote(text),
                              std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
  }
  return number ? "" : io::quote(text) + " is not a number, such as 0.25";
}

// Adds the option for one field.
class FieldOption {
 public:
  FieldOption(CLI::App& command, pb::Message& message, const Field& field, std::string prefix)
      : command_(command), message_(&message), field_(&field), prefix_(std::move(prefix)) {}

  void add() const {
    // clang-format off
    switch (field_->cpp_type()) {
      case Field::CPPTYPE_DOUBLE: return add_scalar(&pb::Reflection::SetDouble, "NUMBER");
      case Field::CPPTYPE_FLOAT: return add_scalar(&pb::Reflection::SetFloat, "NUMBER");
      case Field::CPPTYPE_INT32: return add_scalar(&pb::Reflection::SetInt32, "N");
      case Field::CPPTYPE_INT64: return add_scalar(&pb::Reflection::SetInt64, "N");
      case Field::CPPTYPE_UINT32: return add_scalar(&pb::Reflection::SetUInt32, "N");
      case Field::CPPTYPE_UINT64: return add_scalar(&pb::Reflection::SetUInt64, "N");
      case Field::CPPTYPE_STRING: return add_scalar<std::string>(&pb::Reflection::SetString, "TEXT");
      case Field::CPPTYPE_BOOL: return add_flag();
      case Field::CPPTYPE_ENUM: return add_enum();
      case Field::CPPTYPE_MESSAGE: break;
    }
    // clang-format on
    if (field_->message_type() == v1::Vector3::descriptor()) add_vector();
    if (field_->message_type() == v1::Pose::descriptor()) add_matrix<v1::Pose>();
    if (field_->message_type() == v1::Matrix::descriptor()) add_matrix<v1::Matrix>();
  }

 private:
  std::string name() const { return "--" + prefix_ + dashed(field_->name()); }
  const pb::Reflection& reflection() const { return *message_->GetReflection(); }
  void assign(const pb::Message& value) const {
    reflection().MutableMessage(message_, field_)->CopyFrom(value);
  }

  template <typename T>
  CLI::Option* add_option(const std::function<void(const T&)>& set, const std::string& type) const {
    const std::string help = comment(*field_);
    return command_.add_option_function<T>(name(), set, help)
        ->type_name(type)
        ->required(help.ends_with("; required."));
  }

  template <typename T>
  void add_scalar(void (pb::Reflection::*set)(pb::Message*, const Field*, T) const,
                  const std::string& type) const {
    CLI::Option* option = add_option<T>(
        [*this, set](const T& value) { (reflection().*set)(message_, field_, value); }, type);
    if constexpr (std::is_arithmetic_v<T>) option->check(number_error<T>);
    if constexpr (std::is_integral_v<T>) option->transform(without_leading_zeros);
  }

  void add_flag() const {
    command_.add_flag_function(
        name(), [*this](int64_t count) { reflection().SetBool(message_, field_, count > 0); },
        comment(*field_));
  }

  void add_enum() const {
    std::vector<std::string> choices;  // value 0 is "unspecified"
    for (int i = 1; i < field_->enum_type()->value_count(); ++i) {
      choices.push_back(dashed(short_name(*field_->enum_type()->value(i))));
    }
    const auto set = [*this, choices](const std::string& choice) {
      const auto index = std::ranges::find(choices, choice) - choices.begin() + 1;
      reflection().SetEnum(message_, field_, field_->enum_type()->value(static_cast<int>(index)));
    };
    add_option<std::string>(set, "NAME")->check(CLI::IsMember(choices));
  }

  void add_vector() const {
    add_option<std::string>(
        [*this](const std::string& text) { assign(parse_vector(name(), text)); }, "X,Y,Z");
  }

  template <typename Matrix>
  void add_matrix() const {
    const auto set = [*this](const std::string& path) {
      Matrix value;
      *value.mutable_matrix() = io::read_matrix(path).matrix();
      assign(value);
    };
    add_option<std::string>(set, "FILE");
  }

  CLI::App& command_;
  pb::Message* message_;
  const Field* field_;
  std::string prefix_;
};

std::string example_of(const std::string& step) {
  static const std::map<std::string, const char*> kOptions{
      {"pass-through", "--field z --min -1.4 --max 2"},
      {"voxel-grid", "--leaf 0.2"},
      {"crop-box", "--min -2,-1,-2 --max 2,1,1 --invert"},
      {"range", "--min 1 --max 60"},
      {"transform", "--matrix T_base_lidar.txt"},
      {"deskew", "--motion T_start_end.txt"},
      {"statistical-outliers", "--neighbors 20 --stddev 1"},
      {"radius-outliers", "--radius 0.5 --min-neighbors 5"},
      {"normals", "--neighbors 20"},
      {"plane", "--threshold 0.2 --keep outliers"},
      {"clusters", "--tolerance 0.5 --min-size 10"}};
  const auto options = kOptions.find(step);
  if (options == kOptions.end()) return "";
  return fmt::format("Example:\n  pointserve filter scan.pcd -o out.pcd {} {}", step,
                     options->second);
}

void add_step_command(CLI::App& command, const Field& kind, v1::FilterRequest& filter) {
  const auto step = std::make_shared<v1::Step>();
  pb::Message& options = *step->GetReflection()->MutableMessage(step.get(), &kind);

  const std::string help = comment(*kind.message_type());
  const std::string summary = help.substr(0, help.find('\n'));
  CLI::App& subcommand = *command.add_subcommand(dashed(kind.name()), summary);
  const std::string details = help.substr(std::min(summary.size() + 1, help.size()));
  subcommand.group(kStepsGroup)
      ->footer(details + (details.empty() ? "" : "\n\n") + example_of(subcommand.get_name()));
  add_message_options(subcommand, options);
  // The API's other way, timed poses, has no option.
  if (step->has_deskew()) subcommand.get_option("--motion")->required();

  // CLI11 recognises only subcommands that it has not seen. Forgetting lets a step come again.
  subcommand.preparse_callback([&subcommand, &options](size_t /*remaining*/) {
    subcommand.clear();
    options.Clear();
  });
  subcommand.parse_complete_callback([step, &filter] { *filter.add_steps() = *step; });
}

}  // namespace

v1::Vector3 parse_vector(const std::string& option, const std::string& text) {
  std::vector<double> values;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, ',');) {
    values.push_back(io::parse_double(part).value_or(NAN));
  }
  if (values.size() != 3 || std::ranges::any_of(values, [](double v) { return std::isnan(v); })) {
    throw CLI::ValidationError(option, io::quote(text) + " is not three numbers, as in 1,-2,0.5");
  }
  v1::Vector3 vector;
  vector.set_x(values[0]);
  vector.set_y(values[1]);
  vector.set_z(values[2]);
  return vector;
}

void add_message_options(CLI::App& command, pb::Message& message,
                         const std::set<std::string>& except, const std::string& prefix) {
  for (int i = 0; i < message.GetDescriptor()->field_count(); ++i) {
    const Field& field = *message.GetDescriptor()->field(i);
    if (field.is_repeated() || except.contains(std::string(field.name()))) continue;
    FieldOption(command, message, field, prefix).add();
  }
}

void add_step_commands(CLI::App& command, v1::FilterRequest& filter) {
  command.require_subcommand(0, 0);  // any number, whatever the parent allows
  const pb::OneofDescriptor& kinds = *v1::Step::descriptor()->FindOneofByName("kind");
  for (int i = 0; i < kinds.field_count(); ++i) add_step_command(command, *kinds.field(i), filter);
}

}  // namespace pointserve::cli
