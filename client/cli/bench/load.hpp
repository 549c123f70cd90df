#pragma once

#include <functional>

#include "client/cli/bench/workload.hpp"
#include "client/lib/client.hpp"

namespace pointserve::cli::bench {

struct Run {
  // One for each job.
  std::vector<Measurements> measurements;
  double seconds = 0;
  std::string device;
};

// Deals the jobs to the clients in turn, warms up, and measures. A request that fails in the
// warm-up throws. `progress` is given the number answered, a few times a second.
Run run_load(const client::Client& server, const std::vector<Job>& jobs, const Options& options,
             const std::function<void(std::size_t)>& progress);

}  // namespace pointserve::cli::bench
