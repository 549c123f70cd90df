#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "client/lib/client.hpp"
#include "pointserve/v1/stream.pb.h"

namespace pointserve::client {

struct StreamOptions {
  // The most frames that are on their way or in the server at once; as many again may wait here.
  // Two overlap one frame's transfer with another's compute. One gives the freshest results on a
  // slow link.
  std::size_t window = 2;
  // Skip a frame that has not started by the time that a later one is there.
  bool newest_only = false;
  // Skip a frame that cannot start within this time of send().
  std::optional<Clock::duration> max_age;
};

// A sensor's frames, pipelined. Every frame gets exactly one reply, in the order sent: its result,
// its error, or why it was skipped. They have a connection of their own, unless the address may
// have several replicas: then they share the one that has the client's handles and trackers.
//
// If the connection breaks, the frames on it get errors and are not sent again. Later frames wait
// for the server to come back, up to the client's timeout.
class Stream {
 public:
  // Runs on the stream's own thread, and holds up later replies until it returns. It may call
  // send(). It must not throw, call flush() or destroy the stream.
  using ReplyHandler = std::function<void(v1::StreamResponse)>;

  Stream(const Client& client, ReplyHandler on_reply, const StreamOptions& options = {});
  // Frames that are still unanswered get kCancelled, before this returns. Whatever the
  // handler sends in response is ignored.
  ~Stream();

  // Returns the `sequence` of the frame's reply, counting from 0. Blocks while there is no room to
  // wait, unless the options allow skipping: then the oldest waiting frame makes way.
  std::uint64_t send(v1::Frame frame, Attachments attachments = {});

  // Returns once the handler has seen the reply of every frame sent so far.
  void flush();

 private:
  class Pump;
  std::unique_ptr<Pump> pump_;
};

}  // namespace pointserve::client
