#pragma once

#include <string>
#include <vector>

#include "client/lib/client.hpp"

namespace pointserve::cli::bench {

enum class Transport { kUnary, kStream, kSharedMemory };

// When in each period the clients of an open loop send.
enum class Phases { kSpread, kRandom, kTogether };

struct Options {
  // Of all clients together.
  std::size_t requests = 1000;
  std::size_t clients = 1;
  // Requests a second from each client; 0 sends each as soon as the last is answered.
  double rate = 0;
  Phases phases = Phases::kSpread;
  Transport transport = Transport::kUnary;
  bool resident = false;
  // Copy the inputs into the lease for every request.
  bool copy = false;
  // If any, pack the clouds to these for every request.
  std::vector<std::string> fields;
};

// A request to repeat. Its outputs are asked for inline.
struct Job {
  std::string name;
  v1::Frame frame;
  client::Attachments attachments;
  // If any, the frame only starts a tracker, and these are timed in turn.
  std::vector<Job> sequel;
};

// One request that succeeded.
struct Sample {
  double round_trip_ms;
  double server_ms;
  double compute_ms;
  double gather_ms;
  double queue_ms;
  double upload_ms;
};

struct Measurements {
  std::vector<Sample> samples;
  std::size_t errors = 0;
  std::string first_error;

  void add(const Measurements& other) {
    samples.insert(samples.end(), other.samples.begin(), other.samples.end());
    if (errors == 0) first_error = other.first_error;
    errors += other.errors;
  }
};

}  // namespace pointserve::cli::bench
