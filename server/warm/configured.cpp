#include "server/warm/configured.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "common/io/cloud_file.hpp"
#include "server/core/error.hpp"
#include "server/frame/frame_plan.hpp"
#include "server/models/models.hpp"
#include "server/plain_call.hpp"
#include "server/warm/samples.hpp"

namespace pointserve::server {
namespace {

// Where an operation reads clouds, whether or not they are given.
std::vector<v1::CloudSource*> sources_of(v1::Operation& operation) {
  std::vector<v1::CloudSource*> sources;
  if (operation.has_filter()) {
    v1::FilterRequest& filter = *operation.mutable_filter();
    if (filter.inputs().empty()) filter.add_inputs();
    for (auto& input : *filter.mutable_inputs()) sources.push_back(input.mutable_cloud());
  } else if (operation.has_registration()) {
    v1::RegisterRequest& registration = *operation.mutable_registration();
    sources = {registration.mutable_source()};
    if (registration.map().empty()) sources.push_back(registration.mutable_target());
  } else if (operation.has_search()) {
    v1::SearchRequest& search = *operation.mutable_search();
    sources = {search.mutable_cloud(), search.mutable_queries()};
  } else if (operation.infer().has_sweeps()) {
    for (auto& sweep : *operation.mutable_infer()->mutable_sweeps()->mutable_sweeps()) {
      sources.push_back(sweep.mutable_cloud());
    }
  } else if (operation.has_infer()) {
    sources = {operation.mutable_infer()->mutable_cloud()};
  } else {
    throw invalid("only filter, registration, search and infer can be given to warm");
  }
  return sources;
}

std::vector<std::string> simulated_fields(const v1::Frame& frame, const Models& models) {
  std::vector<std::string> fields{"intensity"};
  for (const v1::Operation& operation : frame.operations()) {
    if (!operation.has_infer()) continue;
    const std::vector<std::string> read = models.find(operation.infer().model())->fields();
    fields.insert(fields.end(), read.begin(), read.end());
  }
  return fields;
}

void add_file(const std::filesystem::path& file, std::optional<std::uint32_t> points,
              v1::PointCloud& cloud, FrameRequest& request) {
  cloud = io::read_cloud(file);
  std::vector<char> bytes(cloud.buffer().data().begin(), cloud.buffer().data().end());
  if (bytes.empty()) throw invalid(file.string() + " has no points");
  if (points) {
    const std::size_t period = bytes.size();
    bytes.resize(std::size_t{*points} * cloud.point_step());
    for (std::size_t i = period; i < bytes.size(); ++i) bytes[i] = bytes[i - period];
    cloud.set_width(*points);
    cloud.clear_height();
    cloud.clear_row_step();
  }
  attach(bytes, *cloud.mutable_buffer(), request);
}

FrameRequest frame_of(const WarmUp& warm_up, const Models& models,
                      std::optional<std::uint32_t> points, std::uint32_t usual_points) {
  FrameRequest request{warm_up.frame};
  std::set<std::string> names;
  for (v1::Operation& operation : *request.frame.mutable_operations()) {
    // Operations share a file's upload, but one that reads a file twice stands for two clouds.
    std::map<std::string, int> uses;
    for (v1::CloudSource* source : sources_of(operation)) {
      if (source->has_name() && names.contains(source->name())) continue;
      const std::string file = source->has_name() ? source->name() : warm_up.sample;
      source->set_name(fmt::format("{}#{}", file, ++uses[file]));
      if (!names.insert(source->name()).second) continue;

      v1::Input& input = *request.frame.add_inputs();
      input.set_name(source->name());
      v1::PointCloud& cloud = *input.mutable_cloud();
      file.empty() ? add_scan(points.value_or(usual_points),
                              simulated_fields(warm_up.frame, models), cloud, request)
                   : add_file(warm_up.folder / file, points, cloud, request);
      if (operation.infer().has_sweeps()) cloud.mutable_stamp();
    }
    names.insert(operation.name());
  }
  // Sending an output is a part of the graph.
  deliver_inline_by_default(*request.frame.mutable_operations()->rbegin());
  return request;
}

}  // namespace

std::vector<FrameRequest> frames_of(const WarmUp& warm_up, const Models& models,
                                    std::uint32_t usual_points) {
  std::vector<FrameRequest> frames;
  frames.reserve(warm_up.points.size());
  for (const std::uint32_t points : warm_up.points) {
    frames.push_back(frame_of(warm_up, models, points, usual_points));
  }
  if (frames.empty()) frames.push_back(frame_of(warm_up, models, std::nullopt, usual_points));
  return frames;
}

}  // namespace pointserve::server
