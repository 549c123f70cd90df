#include "client/cli/request_parts.hpp"

#include <nlohmann/json.hpp>

#include "client/cli/input_file.hpp"

namespace pointserve::cli {

void add_input(v1::Frame& frame, const char* name, v1::PointCloud cloud, v1::CloudSource& source) {
  v1::Input& input = *frame.add_inputs();
  input.set_name(name);
  *input.mutable_cloud() = std::move(cloud);
  source.set_name(name);
}

void add_input(v1::Frame& frame, const GlobalOptions& options, const char* name,
               const std::filesystem::path& file, v1::CloudSource& source) {
  add_input(frame, name, read_input(file, options), source);
}

void declare_time(const v1::PointTime& time, v1::Frame& frame) {
  if (time.ByteSizeLong() == 0) return;
  for (v1::Input& input : *frame.mutable_inputs())
    input.mutable_cloud()->mutable_time()->MergeFrom(time);
}

Report report_steps(const v1::FilterResponse& response) {
  Report steps = Report::array();
  for (const v1::StepReport& step : response.steps()) steps.push_back(to_report(step));
  return steps;
}

}  // namespace pointserve::cli
