#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "client/cli/bench/workload.hpp"
#include "client/lib/resident_cloud.hpp"
#include "client/lib/scoped_tracker.hpp"
#include "client/lib/shared_memory.hpp"
#include "client/lib/stream.hpp"

namespace pointserve::cli::bench {

// One client of the benchmark: it repeats a job on a connection of its own, and times each request.
class Sensor {
 public:
  Sensor(const client::Client& server, Job job, const Options& options);

  // The round trip counts from `due`. On a stream this returns before the reply.
  void send(client::Clock::time_point due);
  void wait_for_replies();

  // Safe from any thread.
  std::size_t answered() const { return answered_; }
  // Those since the last call. No request may be unanswered.
  Measurements take_measurements();

 private:
  void make_resident(Job& job);
  void send_next(client::Clock::time_point due);
  void start_tracker();
  // Whether the inputs stay in the lease from one request to the next.
  bool stays_staged() const { return lease_ && !options_.copy && !tracker_; }
  void lease_memory();
  // The job as it is to be sent: all that a driver would have to do for each frame is done here.
  Job next_request() const;
  void on_stream_reply(const v1::StreamResponse& reply);
  template <class GetResult>
  void record(client::Clock::time_point due, GetResult get_result);

  const Options& options_;
  const client::Client client_;
  Job job_;
  std::optional<client::ScopedTracker> tracker_;
  std::size_t next_in_sequel_ = 0;
  std::vector<client::ResidentCloud> resident_;
  std::optional<client::SharedMemory> shared_memory_;
  std::optional<client::Lease> lease_;

  Measurements measurements_;
  std::atomic<std::size_t> answered_ = 0;
  std::mutex due_mutex_;
  std::deque<client::Clock::time_point> due_on_stream_;
  std::optional<client::Stream> stream_;
};

}  // namespace pointserve::cli::bench
