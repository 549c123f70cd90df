#include "client/cli/bench/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

namespace pointserve::cli::bench {
namespace {

struct Timer {
  const char* key;
  const char* label;
  double Sample::* value;
};

constexpr std::array kTimers{Timer{"round_trip_ms", "round trip", &Sample::round_trip_ms},
                             Timer{"server_ms", "server", &Sample::server_ms},
                             Timer{"compute_ms", "compute", &Sample::compute_ms},
                             Timer{"gather_ms", "gather", &Sample::gather_ms},
                             Timer{"queue_ms", "queue", &Sample::queue_ms},
                             Timer{"upload_ms", "upload", &Sample::upload_ms}};

std::vector<double> sorted_values(const Measurements& measurements, double Sample::* value) {
  std::vector<double> values(measurements.samples.size());
  std::ranges::transform(measurements.samples, values.begin(), value);
  std::ranges::sort(values);
  return values;
}

Report summarise(const Measurements& measurements, double seconds) {
  Report report{{"requests", measurements.samples.size() + measurements.errors},
                {"requests_per_second", measurements.samples.size() / seconds},
                {"errors", measurements.errors}};
  if (measurements.errors > 0) report["first_error"] = measurements.first_error;
  for (const Timer& timer : kTimers) {
    const std::vector<double> values = sorted_values(measurements, timer.value);
    report["timing"][timer.key] = {{"p50", percentile(values, 50)},
                                   {"p99", percentile(values, 99)},
                                   {"max", percentile(values, 100)}};
  }
  return report;
}

std::string describe(const std::string& name, const Measurements& measurements, double seconds) {
  const std::size_t answered = measurements.samples.size();
  std::string text =
      fmt::format("{}: {} requests, {:.1f} a second, {} errors\n", name,
                  answered + measurements.errors, answered / seconds, measurements.errors);
  if (measurements.errors > 0) text += "first error: " + printable(measurements.first_error) + '\n';
  if (answered == 0) return text;

  text += fmt::format("  {:<10} {:>10} {:>10} {:>10}\n", "ms", "p50", "p99", "max");
  for (const Timer& timer : kTimers) {
    const std::vector<double> values = sorted_values(measurements, timer.value);
    text += fmt::format("  {:<10} {:10.3f} {:10.3f} {:10.3f}\n", timer.label,
                        percentile(values, 50), percentile(values, 99), values.back());
  }
  return text + "\n  round trips up to\n" +
         histogram(sorted_values(measurements, &Sample::round_trip_ms));
}

}  // namespace

double percentile(std::span<const double> sorted, std::size_t percent) {
  return sorted.empty() ? std::nan("") : sorted[(sorted.size() * percent + 99) / 100 - 1];
}

std::string histogram(std::span<const double> sorted) {
  constexpr std::size_t kBarWidth = 50;
  const std::size_t rows =
      sorted.front() < sorted.back() ? std::min<std::size_t>(12, sorted.size()) : 1;

  std::vector<std::pair<std::size_t, double>> counts_and_bounds;
  auto next = sorted.begin();
  for (std::size_t rows_left = rows; rows_left-- > 0;) {
    const double bound = sorted.back() * std::pow(sorted.front() / sorted.back(),
                                                  static_cast<double>(rows_left) / rows);
    const auto end = std::upper_bound(next, sorted.end(), bound);
    counts_and_bounds.emplace_back(end - next, bound);
    next = end;
  }

  const std::size_t most = std::ranges::max(counts_and_bounds).first;
  std::string text;
  for (const auto& [count, bound] : counts_and_bounds) {
    const std::string bar((count * kBarWidth + most - 1) / most, '#');
    text += fmt::format("  {:10.3f} ms {:8}{}{}\n", bound, count, bar.empty() ? "" : " ", bar);
  }
  return text;
}

Report to_report(const Run& run, const std::vector<Job>& jobs) {
  Measurements all;
  Report commands = Report::array();
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    all.add(run.measurements[i]);
    commands.emplace_back(Report{{"command", jobs[i].name}})
        .update(summarise(run.measurements[i], run.seconds));
  }
  Report report{{"device", run.device}, {"seconds", run.seconds}};
  report.update(summarise(all, run.seconds));
  report["commands"] = std::move(commands);
  return report;
}

std::string to_text(const Run& run, const std::vector<Job>& jobs) {
  std::string text = fmt::format("{}, {:.2f} s\n", printable(run.device), run.seconds);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    text += '\n' + describe(jobs[i].name, run.measurements[i], run.seconds);
  }
  return text;
}

}  // namespace pointserve::cli::bench
