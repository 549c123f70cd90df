#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

// What a command prints: one JSON object, shown as it is or as readable text.
namespace pointserve::cli {

using Report = nlohmann::ordered_json;

// Every field but bytes and absent messages, zeros included. Enums get their short names, and a
// Pose becomes four rows.
Report to_report(const google::protobuf::Message& message);

// A line for each key. Lists of objects, and matrices, become tables.
std::string to_text(const Report& report);

// To standard output.
void print(const Report& report, bool json);

// With spaces for control characters, so that text from a file cannot steer a terminal.
std::string printable(std::string text);

}  // namespace pointserve::cli
