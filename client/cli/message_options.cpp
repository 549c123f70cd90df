#include "client/cli/message_options.hpp"

#include <fmt/format.h>

#include "client/cli/descriptors.hpp"
#include "client/cli/help.hpp"
#include "client/cli/options.hpp"
#include "common/io/matrix.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;
using pb::Reflection;

template <typename T>
std::string kind_of_number() {
  if (!std::is_integral_v<T>) return "a number, such as 0.25";
  using Limits = std::numeric_limits<T>;
  return fmt::format("a whole number from {} to {}", Limits::min(), Limits::max());
}

// Adds the option for one field.
class FieldOption {
 public:
  FieldOption(CLI::App& command, pb::Message& message, const Field& field, std::string prefix)
      : command_(command), message_(&message), field_(&field), prefix_(std::move(prefix)) {}

  void add() const {
    // clang-format off
    switch (field_->cpp_type()) {
      case Field::CPPTYPE_DOUBLE: return add_number(&Reflection::SetDouble, v1::SCALAR_TYPE_FLOAT64);
      case Field::CPPTYPE_FLOAT: return add_number(&Reflection::SetFloat, v1::SCALAR_TYPE_FLOAT32);
      case Field::CPPTYPE_INT32: return add_number(&Reflection::SetInt32, v1::SCALAR_TYPE_INT32);
      case Field::CPPTYPE_INT64: return add_number(&Reflection::SetInt64, v1::SCALAR_TYPE_INT64);
      case Field::CPPTYPE_UINT32: return add_number(&Reflection::SetUInt32, v1::SCALAR_TYPE_UINT32);
      case Field::CPPTYPE_UINT64: return add_number(&Reflection::SetUInt64, v1::SCALAR_TYPE_UINT64);
      case Field::CPPTYPE_STRING: return add_text();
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
  const Reflection& reflection() const { return *message_->GetReflection(); }
  void assign(const pb::Message& value) const {
    reflection().MutableMessage(message_, field_)->CopyFrom(value);
  }

  CLI::Option* add_option(const std::function<void(const std::string&)>& set,
                          const char* type) const {
    const std::string help = comment(*field_);
    return command_.add_option_function<std::string>(name(), set, help)
        ->type_name(type)
        ->required(help.ends_with("; required."));
  }

  // Not parsed by CLI11, which would read 010 as octal.
  template <typename T>
  void add_number(void (Reflection::*set)(pb::Message*, const Field*, T) const,
                  v1::ScalarType type) const {
    const auto parse = [*this, set, type](const std::string& text) {
      T value{};
      if (!io::parse_scalar(text, type, reinterpret_cast<char*>(&value))) {
        throw CLI::ValidationError(name(), io::quote(text) + " is not " + kind_of_number<T>());
      }
      (reflection().*set)(message_, field_, value);
    };
    add_option(parse, std::is_integral_v<T> ? "N" : "NUMBER");
  }

  void add_text() const {
    add_option([*this](const std::string& text) { reflection().SetString(message_, field_, text); },
               "TEXT");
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
    add_option(set, "NAME")->check(CLI::IsMember(choices));
  }

  void add_vector() const {
    add_option([*this](const std::string& text) { assign(parse_vector(name(), text)); }, "X,Y,Z");
  }

  template <typename Matrix>
  void add_matrix() const {
    const auto set = [*this](const std::string& path) {
      Matrix value;
      *value.mutable_matrix() = io::read_matrix(path).matrix();
      assign(value);
    };
    add_option(set, "FILE");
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
