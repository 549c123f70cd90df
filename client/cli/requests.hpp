#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "client/cli/report.hpp"
#include "client/cli/session.hpp"
#include "common/io/format.hpp"
#include "pointserve/v1/frame.pb.h"

// The commands that need a server. Building a request reads its files, once; it can then be sent
// any number of times, by any transport.
namespace pointserve::cli {

struct Request {
  // Every cloud is one of the frame's inputs. All bytes are inline, and so are the deliveries.
  v1::Frame frame;
  // Writes the output files, if any were named, from a result whose operations all succeeded and
  // whose bytes are inline. Returns the command's own keys.
  std::function<Report(const v1::FrameResult&)> finish;
  // For Session.
  std::filesystem::path model_folder;
  // For a tracker: the frames that follow this one. Whoever sends them names the tracker.
  std::vector<v1::Frame> sequel;
};

struct FilterArguments {
  std::vector<std::string> inputs;
  std::vector<std::string> poses;
  v1::PointTime time;
  std::string output;
  std::string indices;
  std::string format;  // of the files in an output folder
  io::WriteOptions writing;
  v1::FilterRequest filter;
};

struct SearchArguments {
  std::string cloud;
  std::string queries;
  std::string output;
  v1::SearchRequest search;
};

struct RegisterArguments {
  std::string source;
  std::string target;
  std::string output;
  io::WriteOptions writing;
  v1::RegisterRequest registration;
};

struct InferArguments {
  std::string model;
  std::string cloud;
  std::string coords;
  std::string features;
  std::vector<std::vector<std::string>> sweeps;  // Each is FILE [AGE [POSE]].
  std::string output;
  v1::FilterRequest filter;
  v1::InferRequest infer;
};

// Throws unless there are inputs, and no poses or one for each.
void check_inputs(const FilterArguments& arguments);

Request build_request(const FilterArguments& arguments, const GlobalOptions& options);
Request build_request(const SearchArguments& arguments, const GlobalOptions& options);
Request build_request(const RegisterArguments& arguments, const GlobalOptions& options);
Request build_request(const InferArguments& arguments, const GlobalOptions& options);

struct TimedResult {
  v1::FrameResult result;
  double round_trip_ms;
};

// Throws unless every operation succeeds.
TimedResult run_timed(const client::Client& client, v1::Frame frame);

// Sends it once, and writes its outputs.
Report send(Request request, const client::Client& client);
// Likewise, to the server that the options name, and prints the report.
void run_once(Request request, const GlobalOptions& options);

}  // namespace pointserve::cli
