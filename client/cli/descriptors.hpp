#pragma once

#include <google/protobuf/descriptor.h>

#include <string>

// The API's names and comments, as the command line shows them.
namespace pointserve::cli {

// The comment in the .proto file: paragraphs, each on one line.
std::string comment(const google::protobuf::Descriptor& message);
std::string comment(const google::protobuf::FieldDescriptor& field);

// "max_iterations" for STOP_REASON_MAX_ITERATIONS.
std::string short_name(const google::protobuf::EnumValueDescriptor& value);

// "voxel-grid" for "voxel_grid".
std::string dashed(std::string_view name);

}  // namespace pointserve::cli
