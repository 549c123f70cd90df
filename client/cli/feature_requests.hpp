#pragma once

#include "client/cli/requests.hpp"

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

}  // namespace pointserve::cli
