#include "client/cli/slow_command.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/util/time_util.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/report.hpp"
#include "client/cli/session.hpp"
#include "client/lib/slow_requests.hpp"

namespace pointserve::cli {
namespace {

using google::protobuf::util::TimeUtil;

struct Stage {
  const char* name;
  double ms;
  const char* meaning;
};

std::vector<Stage> stages_of(const v1::SlowRequest& slow) {
  const v1::Timing& timing = slow.timing();
  std::vector<Stage> stages{
      {"gather", timing.gather_ms(), "checking it and copying it to pinned memory"},
      {"queue", timing.queue_ms(), "waiting for a free lane"},
      {"upload", timing.upload_ms(), "uploading it to the device"},
      {"compute", timing.compute_ms(), "computing"},
      {"reply", slow.reply_ms(), "copying its outputs into the reply"}};
  double rest = slow.total_ms();
  for (const Stage& stage : stages) rest -= stage.ms;
  stages.push_back(
      {"other", std::max(rest, 0.0), "the host: launching, allocating or waiting for a core"});
  return stages;
}

std::string heading(const v1::SlowRequest& slow) {
  google::protobuf::Timestamp arrived = slow.arrived();
  arrived.set_nanos(arrived.nanos() / 1'000'000 * 1'000'000);
  return fmt::format("Request {} took {:.3f} ms: {} of {:.2f} MB from {}, at {}", slow.request_id(),
                     slow.total_ms(), slow.operation(), slow.input_bytes() / 1e6, slow.client(),
                     TimeUtil::ToString(arrived));
}

std::vector<std::string> reasons(const v1::SlowRequest& slow) {
  const std::vector<Stage> stages = stages_of(slow);
  const Stage& longest = *std::ranges::max_element(stages, {}, &Stage::ms);
  std::vector<std::string> times(stages.size());
  std::ranges::transform(stages, times.begin(), [](const Stage& stage) {
    return fmt::format("{} {:.3f}", stage.name, stage.ms);
  });
  std::vector<std::string> lines{fmt::format("{:.0f}% of that went on {}.",
                                             100 * longest.ms / slow.total_ms(), longest.meaning),
                                 fmt::format("In ms: {}.", fmt::join(times, ", "))};

  if (slow.timing().server_ms() == 0) {
    lines.emplace_back("It has no result: it was refused, skipped or withdrawn, or it failed.");
  }
  if (slow.graph_misses() > 0) {
    lines.emplace_back(
        "No CUDA graph was ready for it; a [[warm]] table in --config prevents that.");
  }
  if (slow.reruns() > 0) {
    lines.push_back(fmt::format(
        "It ran {} times: again for larger buffers, fp32 or a small region.", slow.reruns() + 1));
  }
  if (slow.used_reserve()) {
    lines.emplace_back("It outgrew its lane, and borrowed; see --lane-memory and --lane-staging.");
  }
  for (const v1::Overlap& other : slow.beside()) {
    const std::string what = other.request_id() == 0
                                 ? "the warm-up of a model"
                                 : fmt::format("request {}: {} from {}", other.request_id(),
                                               other.operation(), other.client());
    lines.push_back(fmt::format("Beside it for {:.3f} ms ran {}.", other.overlap_ms(), what));
  }
  if (slow.beside().empty()) lines.emplace_back("No other frame ran beside it.");
  return lines;
}

void print_json(const v1::ListSlowRequestsResponse& slow) {
  Report report = to_report(slow);
  for (int i = 0; i < slow.requests_size(); ++i) {
    report["requests"][i]["arrived"] = TimeUtil::ToString(slow.requests(i).arrived());
  }
  print(report, /*json=*/true);
}

}  // namespace

std::string explain(const v1::ListSlowRequestsResponse& slow) {
  const std::string window = fmt::format("the last {:g} minutes", slow.window_seconds() / 60);
  if (slow.requests().empty()) return fmt::format("The server has had no frame in {}.\n", window);
  std::string text = fmt::format("The slowest frames of {}:\n", window);
  for (const v1::SlowRequest& request : slow.requests()) {
    text += '\n' + printable(heading(request)) + '\n';
    for (const std::string& line : reasons(request)) text += "  " + printable(line) + '\n';
  }
  return text;
}

void add_slow_command(CLI::App& parent, const GlobalOptions& options) {
  const auto limit = std::make_shared<std::uint32_t>(10);
  CLI::App& command = *parent.add_subcommand(
      "slow", "Show the server's slowest recent frames, and why each was late");
  command.add_option("--limit", *limit, "The most to show")
      ->check(CLI::Range(1, 50))
      ->capture_default_str();
  command.footer("Example:\n  pointserve slow --limit 3");
  command.callback([limit, &options] {
    const v1::ListSlowRequestsResponse slow =
        client::slow_requests(Session(options).client(), *limit);
    if (options.json) return print_json(slow);
    std::cout << explain(slow);
  });
}

}  // namespace pointserve::cli
