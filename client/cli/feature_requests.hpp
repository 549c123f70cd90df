#pragma once

#include "client/cli/requests.hpp"
#include "client/plot/keypoints.hpp"

namespace pointserve::cli {

struct FeaturesArguments {
  std::string image;
  std::string mask;
  std::string output;
  v1::DetectFeaturesRequest detect;
};

struct MatchArguments {
  std::string query;
  std::string train;
  std::string output;
  v1::DetectFeaturesRequest detect;
  v1::MatchFeaturesRequest match;
};

Request build_request(const FeaturesArguments& arguments, const GlobalOptions& options);
Request build_request(const MatchArguments& arguments, const GlobalOptions& options);

std::vector<plot::Spot> keypoint_positions(const v1::DetectFeaturesResponse& features);
std::vector<plot::Match> read_matches(const v1::MatchFeaturesResponse& response);

}  // namespace pointserve::cli
