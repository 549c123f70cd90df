#pragma once

#include <span>
#include <string>

#include "client/cli/bench/load.hpp"
#include "client/cli/report.hpp"

namespace pointserve::cli::bench {

// The least value that `percent` of the sorted values do not exceed.
double percentile(std::span<const double> sorted, std::size_t percent);

// A bar for each range of the sorted values. Ranges grow by a constant factor, so that both the
// bulk and a long tail can be seen.
std::string histogram(std::span<const double> sorted);

Report to_report(const Run& run, const std::vector<Job>& jobs);

// The tables and histograms for a terminal.
std::string to_text(const Run& run, const std::vector<Job>& jobs);

}  // namespace pointserve::cli::bench
