#include "client/cli/requests.hpp"

#include <nlohmann/json.hpp>

#include "client/cli/input_file.hpp"
#include "client/cli/output_file.hpp"
#include "client/cli/request_parts.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/npy.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

// As add_input, for a cloud that comes back to be written. Returns the VIEWPOINT of that output:
// the file's own if the points stay in its frame.
io::Viewpoint add_written_input(v1::Frame& frame, const GlobalOptions& options, const char* name,
                                const fs::path& path, const fs::path& output,
                                v1::CloudSource& source, bool stays) {
  io::CloudFile file = read_input_file(path, options);
  add_input(frame, name, std::move(file.cloud), source);
  require_nothing_lost(path, output, file.left_out);
  if (!stays && file.viewpoint != io::kNoViewpoint) file.left_out.emplace_back("the VIEWPOINT");
  warn_left_out(path, file.left_out);
  return stays ? file.viewpoint : io::kNoViewpoint;
}

bool stays_in_frame(const FilterArguments& arguments) {
  return arguments.inputs.size() == 1 && arguments.poses.empty() &&
         std::ranges::none_of(arguments.filter.steps(), [](const v1::Step& step) {
           return step.has_transform() || step.has_deskew();
         });
}

std::string pairs_as_csv(const v1::SearchResponse& response) {
  const auto at = []<typename T>(T /*type*/, const v1::Tensor& tensor, size_t i) {
    return io::load<T>(&tensor.buffer().data().at(i * sizeof(T)));
  };
  std::string csv = "query,index,distance\n";
  size_t pair = 0;
  for (size_t query = 0; query + 1 < response.offsets().shape(0); ++query) {
    for (const size_t end = at(uint32_t{}, response.offsets(), query + 1); pair < end; ++pair) {
      fmt::format_to(std::back_inserter(csv), "{},{},{}\n", query,
                     at(uint32_t{}, response.indices(), pair),
                     at(float{}, response.distances(), pair));
    }
  }
  return csv;
}

}  // namespace

void check_inputs(const FilterArguments& arguments) {
  const size_t inputs = arguments.inputs.size();
  if (inputs == 0) io::fail("filter needs IN, the cloud to read");
  if (!arguments.poses.empty() && arguments.poses.size() != inputs) {
    io::fail("there are {} clouds but {} of --pose; give one for each, in order", inputs,
             arguments.poses.size());
  }
}

Request build_request(const FilterArguments& arguments, const GlobalOptions& options) {
  check_inputs(arguments);
  if (!arguments.format.empty()) io::fail("--format is for an output that is a folder, as in out/");
  if (!arguments.output.empty()) io::require_writable_format(arguments.output, arguments.writing);

  const size_t inputs = arguments.inputs.size();
  io::WriteOptions writing = arguments.writing;
  Request request;
  v1::FilterRequest& filter = *request.frame.add_operations()->mutable_filter() = arguments.filter;
  for (size_t i = 0; i < inputs; ++i) {
    v1::FilterInput& input = *filter.add_inputs();
    const std::string name = inputs == 1 ? "cloud" : fmt::format("cloud {}", i + 1);
    writing.viewpoint =
        add_written_input(request.frame, options, name.c_str(), arguments.inputs[i],
                          arguments.output, *input.mutable_cloud(), stays_in_frame(arguments));
    if (!arguments.poses.empty()) *input.mutable_pose() = io::read_matrix(arguments.poses[i]);
  }
  declare_time(arguments.time, request.frame);
  filter.mutable_fields()->Add(writing.fields.begin(), writing.fields.end());
  filter.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  if (!arguments.indices.empty()) filter.mutable_indices()->set_mode(v1::DELIVERY_MODE_INLINE);

  request.finish = [arguments, writing](const v1::FrameResult& result) {
    const v1::FilterResponse& response = result.results(0).filter();
    std::optional<io::Staged> indices;
    if (!arguments.indices.empty())
      indices.emplace(arguments.indices).write(io::serialize_npy(response.indices()));
    if (!arguments.output.empty()) {
      write_output(arguments.output, response.cloud(), writing);
    }
    if (indices) indices->commit();
    Report report{{"points", io::point_count(response.cloud())}, {"steps", report_steps(response)}};
    for (const v1::InputReport& input : response.inputs()) {
      if (!input.steps().empty()) report["inputs"].push_back(to_report(input.steps(0)));
    }
    return report;
  };
  return request;
}

Request build_request(const SearchArguments& arguments, const GlobalOptions& options) {
  if (!arguments.search.has_neighbors() && !arguments.search.has_radius()) {
    io::fail("search needs --neighbors N, --radius NUMBER or both");
  }
  Request request;
  v1::SearchRequest& search = *request.frame.add_operations()->mutable_search() = arguments.search;
  add_input(request.frame, options, "cloud", arguments.cloud, *search.mutable_cloud());
  add_input(request.frame, options, "queries", arguments.queries, *search.mutable_queries());
  search.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);

  request.finish = [output = arguments.output](const v1::FrameResult& result) {
    const v1::SearchResponse& response = result.results(0).search();
    if (!output.empty()) io::write_file(output, pairs_as_csv(response));
    return Report{{"queries", response.offsets().shape(0) - 1},
                  {"pairs", response.indices().shape(0)}};
  };
  return request;
}

Request build_request(const RegisterArguments& arguments, const GlobalOptions& options) {
  if (arguments.target.empty() == arguments.registration.map().empty()) {
    io::fail("register needs either a TARGET or --map NAME");
  }
  Request request;
  v1::RegisterRequest& registration = *request.frame.add_operations()->mutable_registration();
  registration = arguments.registration;
  if (!arguments.output.empty()) {
    io::require_writable_format(arguments.output, arguments.writing);
    if (std::error_code missing; fs::equivalent(arguments.output, arguments.target, missing)) {
      io::fail("the aligned source would replace the target {}; name another output",
               arguments.target);
    }
    registration.mutable_aligned()->set_mode(v1::DELIVERY_MODE_INLINE);
    add_written_input(request.frame, options, "source", arguments.source, arguments.output,
                      *registration.mutable_source(), false);
  } else {
    add_input(request.frame, options, "source", arguments.source, *registration.mutable_source());
  }
  if (registration.map().empty()) {
    add_input(request.frame, options, "target", arguments.target, *registration.mutable_target());
  }

  request.finish = [arguments](const v1::FrameResult& result) {
    const v1::RegisterResponse& response = result.results(0).registration();
    if (!arguments.output.empty()) {
      write_output(arguments.output, response.aligned(), arguments.writing);
    }
    Report report = to_report(response);
    report.erase("aligned");
    if (!response.has_fitness()) report.erase("fitness");
    return report;
  };
  return request;
}

TimedResult run_timed(const client::Client& client, v1::Frame frame) {
  const auto start = client::Clock::now();
  v1::FrameResult result = client.run(std::move(frame));
  const std::chrono::duration<double, std::milli> round_trip = client::Clock::now() - start;
  client::check(result);
  return {std::move(result), round_trip.count()};
}

Report send(Request request, const client::Client& client) {
  const auto [result, round_trip_ms] = run_timed(client, std::move(request.frame));
  Report report = request.finish(result);
  report.update(to_report(result.execution()));
  report["timing"]["round_trip_ms"] = round_trip_ms;
  return report;
}

void run_once(Request request, const GlobalOptions& options) {
  const Session session(options, request.model_folder);
  session.client().status();  // connects, so that the round trip is the request's alone
  print(send(std::move(request), session.client()), options.json);
}

}  // namespace pointserve::cli
