#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "client/lib/local_server.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::test {

using Arguments = std::vector<std::string>;

struct Exit {
  int status;
  std::string output;
  std::string errors;
};

// Runs the real `pointserve`.
Exit run_cli(const Arguments& arguments);

// Expects success, and returns what it printed under --json.
nlohmann::json run_json(Arguments arguments);

// Expects a failure that prints nothing but one line that contains `cause`.
void expect_failure(const Exit& exit, const std::string& cause);

// The real server on each device, with a second-kitti of random weights named "second".
class CliOnDevice : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  // The arguments, directed at this server.
  Arguments served(Arguments arguments) const;
  nlohmann::json call(Arguments arguments) const { return run_json(served(std::move(arguments))); }
  // Writes a small scan into the folder, and returns its path.
  std::string simulate(const std::string& name, const Arguments& options = {}) const;

  Scratch folder_;
  std::string out_ = folder_ / "out.pcd";
  std::optional<client::LocalServer> server_;
};

}  // namespace pointserve::test
