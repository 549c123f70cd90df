#pragma once

#include <set>
#include <string>

#include "pointserve/v1/filter.pb.h"

namespace CLI {
class App;
}

// Options and subcommands made from the API's messages, so that the two never differ. The messages
// are filled during the parse, and must outlive it.
namespace pointserve::cli {

// One option for each number, flag, string, enum, Vector3 and Pose, except the fields named.
void add_message_options(CLI::App& command, google::protobuf::Message& message,
                         const std::set<std::string>& except = {}, const std::string& prefix = "");

// One subcommand for each kind of Step. Each use appends a step to `filter`.
void add_step_commands(CLI::App& command, v1::FilterRequest& filter);

}  // namespace pointserve::cli
