// Sends a private server mixed requests from processes that are killed at random, and checks that
// every answer is that of the same request sent alone and that the server's memory stays flat.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>
#include <future>
#include <random>

#include "bench/soak/plan.hpp"
#include "client/lib/local_server.hpp"
#include "tests/support/server_requests.hpp"
#include "tests/support/server_state.hpp"

namespace pointserve::soak {
namespace {

using client::Clock;

constexpr double kMebibyte = 1 << 20;

struct Options {
  std::uint64_t requests = 1'000'000;
  std::size_t clients = 10;
  double max_seconds = 300;
  double kills_per_second = 5;
  double max_growth_mib = 64;
  std::string device = "auto";
};

// The client processes.
class Crowd {
 public:
  Crowd(const Options& options, std::string address, std::filesystem::path folder)
      : address_(std::move(address)), folder_(std::move(folder)), processes_(options.clients) {}

  void start_all() {
    for (auto& process : processes_) start(process);
  }

  void kill_all() {
    for (auto& process : processes_) kill(process);
  }

  void replace_one() {
    auto& process = processes_[random_() % processes_.size()];
    kill(process);
    start(process);
  }

  std::size_t killed() const { return killed_; }

 private:
  void start(std::optional<client::ChildProcess>& process) {
    process.emplace(client::sibling_program("pointserve-soak-client"),
                    std::vector{address_, folder_.string(), std::to_string(random_())});
  }

  void kill(std::optional<client::ChildProcess>& process) {
    process->signal(SIGKILL);
    if (process->wait() != 128 + SIGKILL) throw std::runtime_error("a client ended by itself");
    ++killed_;
  }

  const std::string address_;
  const std::filesystem::path folder_;
  std::vector<std::optional<client::ChildProcess>> processes_;
  std::mt19937_64 random_{1};
  std::size_t killed_ = 0;
};

struct Memory {
  double host_mib;
  std::uint64_t device_allocations;
  bool pools_empty;
};

// Taken with no client left, once what they held has come back, so that the three are comparable.
Memory measure(const char* when, client::LocalServer& server, const Tally& tally) {
  const client::Client client(server.address());
  const bool idle = test::eventually([&] { return test::is_idle(client.status()); });
  const v1::StatusResponse status = client.status();

  double pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", server.process().pid())) >> pages >> pages;
  const Memory memory{pages * ::getpagesize() / kMebibyte, status.device_allocations(), idle};
  fmt::print("{:<6} {:>8} answers, host RSS {:.1f} MiB, {} device allocations; pools in MiB:", when,
             tally.answered(), memory.host_mib, memory.device_allocations);
  for (const v1::PoolStatus& pool : status.pools()) {
    fmt::print(" {} {:g}/{:g}", pool.name(), pool.used_bytes() / kMebibyte,
               pool.capacity_bytes() / kMebibyte);
  }
  fmt::print("\n");
  std::fflush(stdout);
  return memory;
}

// Runs the clients for half of the time at most, until that many requests are answered in all.
// Returns the seconds that it took.
double run_half(Crowd& crowd, const Tally& tally, std::uint64_t answers, const Options& options) {
  static std::mt19937_64 random(2);
  std::exponential_distribution pause(options.kills_per_second);
  const auto elapsed = [start = Clock::now()] {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  crowd.start_all();
  for (double next_kill = pause(random);
       tally.answered() < answers && elapsed() < options.max_seconds / 2;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (elapsed() < next_kill) continue;
    crowd.replace_one();
    next_kill = elapsed() + pause(random);
  }
  crowd.kill_all();
  return elapsed();
}

// The CPU executor's lanes take their pages at first use, which must not pass for growth.
void touch_every_lane(const client::Client& client, const v1::Frame& largest) {
  std::vector<std::future<v1::FrameResult>> requests(client.status().lanes());
  for (auto& request : requests) {
    request = std::async(std::launch::async, [&] { return client.run(largest); });
  }
  for (auto& request : requests) client::check(request.get());
}

bool expect(bool holds, const char* claim) {
  fmt::print("{} {}\n", holds ? "pass" : "FAIL", claim);
  return holds;
}

bool soak(const Options& options) {
  const TemporaryFolder models;
  const TemporaryFolder folder;
  test::write_test_model(models.path());
  // The clouds of a client that is killed go only when they have been idle for that long.
  client::LocalServer server(
      {{"--device", options.device, "--models", models.path(), "--resident-timeout", "5"}});
  const client::Client client(server.address());
  fmt::print("{}, {} clients\n", client.status().device(), options.clients);
  save_jobs(folder.path(), client);
  touch_every_lane(client, load_jobs(folder.path()).back().frame);

  const Tally& tally = map_tally(folder.path());
  Crowd crowd(options, server.address(), folder.path());
  measure("start", server, tally);
  double seconds = run_half(crowd, tally, options.requests / 2, options);
  const Memory middle = measure("middle", server, tally);
  seconds += run_half(crowd, tally, options.requests, options);
  const Memory end = measure("end", server, tally);

  fmt::print("{} right, {} wrong, {} failed and {} cut short by {} kills, in {:.1f} s\n",
             tally.right.load(), tally.wrong.load(), tally.failed.load(),
             tally.started - tally.answered(), crowd.killed(), seconds);
  bool passed =
      expect(tally.answered() >= options.requests, "all requests were sent within --max-seconds");
  passed &= expect(tally.wrong + tally.failed == 0, "each was answered as when it is alone");
  passed &= expect(middle.pools_empty && end.pools_empty, "all that the clients held came back");
  passed &= expect(end.device_allocations == middle.device_allocations,
                   "the second half allocated nothing on the device");
  passed &= expect(end.host_mib <= middle.host_mib + options.max_growth_mib,
                   "in the second half, host memory grew by less than --max-growth");
  passed &= expect(server.stop() == 0, "the server exited cleanly");
  if (!passed) fmt::print(stderr, "{}", server.log());
  return passed;
}

}  // namespace
}  // namespace pointserve::soak

int main(int argc, char** argv) try {
  pointserve::soak::Options options;
  CLI::App app("Soak a private server with mixed requests from clients that are killed at random");
  app.option_defaults()->always_capture_default();
  app.add_option("--requests", options.requests);
  app.add_option("--clients", options.clients, "Processes")->check(CLI::Range(1, 200));
  app.add_option("--max-seconds", options.max_seconds, "Of load")->check(CLI::PositiveNumber);
  app.add_option("--kills-per-second", options.kills_per_second)->check(CLI::PositiveNumber);
  app.add_option("--max-growth", options.max_growth_mib, "MiB of host memory that count as flat");
  app.add_option("--device", options.device, "auto, cpu or cuda[:N]");
  CLI11_PARSE(app, argc, argv);
  return pointserve::soak::soak(options) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "pointserve-soak: {}\n", error.what());
  return 1;
}
