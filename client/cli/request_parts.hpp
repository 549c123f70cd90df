#pragma once

#include <filesystem>

#include "client/cli/report.hpp"
#include "client/cli/session.hpp"
#include "pointserve/v1/frame.pb.h"

// What the commands' requests have in common.
namespace pointserve::cli {

// Adds a cloud to the frame, and points `source` at it.
void add_input(v1::Frame& frame, const char* name, v1::PointCloud cloud, v1::CloudSource& source);
void add_input(v1::Frame& frame, const GlobalOptions& options, const char* name,
               const std::filesystem::path& file, v1::CloudSource& source);

// For all of the frame's clouds, if any part of it was given.
void declare_time(const v1::PointTime& time, v1::Frame& frame);

Report report_steps(const v1::FilterResponse& response);

}  // namespace pointserve::cli
