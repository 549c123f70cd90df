#pragma once

#include "client/cli/requests.hpp"

namespace pointserve::cli {

// The arguments of odometry and of track.
struct Sequence {
  std::vector<std::string> files;
  std::string poses;
  std::string saved_map;
  std::string plot;
  v1::PointTime time;
  // Either kind of operation, with only its start set.
  v1::Operation first;
};

// Sends the files in turn, writes the outputs and prints the report.
void follow(const Sequence& sequence, const GlobalOptions& options);

// With every file read, and the frames after the first as its sequel.
Request build_request(const Sequence& sequence, const GlobalOptions& options);

}  // namespace pointserve::cli
