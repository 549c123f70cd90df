#pragma once

#include <CLI/CLI.hpp>

#include "common/io/format.hpp"
#include "pointserve/v1/cloud.pb.h"
#include "pointserve/v1/geometry.pb.h"

// The options that several commands have. Their variables must outlive the parse.
namespace pointserve::cli {

// -o, for a cloud or a folder.
CLI::Option* add_output_option(CLI::App& command, std::string& output, const std::string& help);
// --encoding and --fields, for a command that writes a cloud.
void add_writing_options(CLI::App& command, io::WriteOptions& writing);
// --format, for one that writes a folder of clouds.
void add_format_option(CLI::App& command, std::string& format);
// --time-field, --time-unit and --time-base.
void add_time_options(CLI::App& command, v1::PointTime& time);

enum class Content { kText, kArray, kPicture, kCloud };

// For a file that is no new version of an input. Before the command runs, it is refused if it is
// an input or another option's file, if its ending does not suit its content, or if it cannot be
// written.
CLI::Option* add_result_option(CLI::App& command, const char* name, std::string& file,
                               Content content, const std::string& help);
// --plot, for a command that can also draw `what`.
void add_plot_option(CLI::App& command, std::string& file, const std::string& what);

// Unlike CLI11's transformers, this takes and shows only the names.
template <typename Value>
CLI::Option* add_choice(CLI::App& command, const char* name, Value& value,
                        const std::map<std::string, Value>& choices, const char* help) {
  const auto choose = [&value, choices](const std::string& given) { value = choices.at(given); };
  return command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(choices));
}

// A check for an option. CLI::Range lets NaN pass.
std::string finite_number(const std::string& text);

// From "X,Y,Z". The error names `option`.
v1::Vector3 parse_vector(const std::string& option, const std::string& text);

}  // namespace pointserve::cli
