#pragma once

#include "client/cli/requests.hpp"

// The commands that turn files into files, one for one.
namespace pointserve::cli {

struct ConvertArguments {
  // The last is the output, unless that is given apart.
  std::vector<std::string> files;
  std::string output;
  std::string format;
  io::WriteOptions writing;
};

Report convert(ConvertArguments arguments, const GlobalOptions& options);

// For an output that names a folder: each input is filtered by itself. Prints the report.
void filter_each(const FilterArguments& arguments, const GlobalOptions& options);

}  // namespace pointserve::cli
