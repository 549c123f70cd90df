#pragma once

#include <array>

#include "client/lib/shared_memory.hpp"
#include "client/lib/stream.hpp"

namespace pointserve::test {

enum class Link { kUnary, kStream, kSharedMemory, kResident };
inline constexpr std::array kLinks{Link::kUnary, Link::kStream, Link::kSharedMemory,
                                   Link::kResident};

// Every way to send a frame, behind one call.
class Links {
 public:
  explicit Links(const client::Client& client, std::size_t lease_bytes = 16 << 20);

  // The frame's bytes are inline, and so are the result's. Throws if the frame as a whole fails.
  v1::FrameResult run(Link link, v1::Frame frame);

 private:
  v1::FrameResult run_on_stream(v1::Frame frame);
  v1::FrameResult run_in_lease(v1::Frame frame) const;
  v1::FrameResult run_resident(v1::Frame frame) const;

  client::Client client_;
  client::SharedMemory shared_memory_;
  client::Lease lease_;
  v1::StreamResponse reply_;
  client::Stream stream_;
};

}  // namespace pointserve::test
