#include "client/cli/bench/load.hpp"

#include <algorithm>
#include <future>
#include <random>
#include <thread>

#include "client/cli/bench/sensor.hpp"

namespace pointserve::cli::bench {
namespace {

using namespace std::chrono_literals;
using client::Clock;

// Enough for gRPC's flow-control window to open and for the server to build the job's graph.
// A short run gets fewer.
constexpr std::size_t kMostWarmUpRequests = 50;
constexpr std::size_t kLeastWarmUpRequests = 4;
constexpr auto kLongestWarmUp = 2s;
// Time for the threads to start.
constexpr auto kLeadTime = 20ms;

void warm_up(Sensor& sensor, const Options& options) {
  const auto end = Clock::now() + Clock::duration(kLongestWarmUp) / options.clients;
  const std::size_t requests =
      std::clamp(options.requests, kLeastWarmUpRequests, kMostWarmUpRequests);
  for (std::size_t i = 0; i == 0 || (i < requests && Clock::now() < end); ++i) {
    sensor.send(Clock::now());
    sensor.wait_for_replies();
    const Measurements trial = sensor.take_measurements();
    if (trial.errors > 0) throw std::runtime_error(trial.first_error);
  }
}

// A sleep overshoots, and the excess would be charged to the request.
void wait_until(Clock::time_point time) {
  std::this_thread::sleep_until(time - 200us);
  while (Clock::now() < time) std::this_thread::yield();
}

// The part of a period by which a client's requests are offset.
double phase_of(std::size_t client, const Options& options) {
  if (options.phases == Phases::kSpread) return static_cast<double>(client) / options.clients;
  std::mt19937_64 random(client);
  return options.phases == Phases::kRandom ? std::uniform_real_distribution()(random) : 0;
}

// Returns the time of the last reply.
Clock::time_point drive(Sensor& sensor, std::size_t client, const Options& options,
                        Clock::time_point start) {
  const std::size_t requests = (options.requests + options.clients - 1 - client) / options.clients;
  const double phase = phase_of(client, options);
  wait_until(start);
  for (std::size_t i = 0; i < requests; ++i) {
    if (options.rate > 0) {
      const std::chrono::duration<double> offset((i + phase) / options.rate);
      const auto due = start + std::chrono::round<Clock::duration>(offset);
      wait_until(due);
      sensor.send(due);
    } else {
      sensor.send(Clock::now());
      sensor.wait_for_replies();
    }
  }
  sensor.wait_for_replies();
  return Clock::now();
}

}  // namespace

Run run_load(const client::Client& server, const std::vector<Job>& jobs, const Options& options,
             const std::function<void(std::size_t)>& progress) {
  Run run{.measurements = std::vector<Measurements>(jobs.size()),
          .device = server.status().device()};
  std::deque<Sensor> sensors;
  for (std::size_t i = 0; i < options.clients; ++i) {
    Sensor& sensor = sensors.emplace_back(server, jobs[i % jobs.size()], options);
    warm_up(sensor, options);
  }

  const auto start = Clock::now() + kLeadTime;
  std::vector<std::future<Clock::time_point>> ends;
  ends.reserve(sensors.size());
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    ends.push_back(
        std::async(std::launch::async, [&, i] { return drive(sensors[i], i, options, start); }));
  }

  for (auto& end : ends) {
    while (end.wait_for(200ms) == std::future_status::timeout) {
      std::size_t answered = 0;
      for (const Sensor& sensor : sensors) answered += sensor.answered();
      progress(answered);
    }
    run.seconds = std::max(run.seconds, std::chrono::duration<double>(end.get() - start).count());
  }
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    run.measurements[i % jobs.size()].add(sensors[i].take_measurements());
  }
  return run;
}

}  // namespace pointserve::cli::bench
