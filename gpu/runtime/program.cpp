#include "gpu/runtime/program.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {

uint32_t Program::blocks_for(size_t wanted, uint32_t per_multiprocessor) const {
  if (wanted <= 1) return 1;
  return gpu_.multiprocessors * (wanted <= gpu_.multiprocessors ? 1 : per_multiprocessor);
}

uint32_t Program::short_blocks_for(size_t wanted, uint32_t per_multiprocessor) const {
  constexpr size_t kManyRounds = 48;
  constexpr size_t kFewRounds = 8;
  size_t blocks = blocks_for(wanted, per_multiprocessor);
  if (wanted > kManyRounds * blocks) {
    while (wanted > kFewRounds * blocks) blocks *= 4;
  }
  return static_cast<uint32_t>(blocks);
}

uint32_t Program::mark() {
  commands_.push_back({.kind = Command::Kind::kMark, .track = track_, .event = events_});
  return events_++;
}

void Program::wait(uint32_t event) {
  commands_.push_back({.kind = Command::Kind::kWait, .track = track_, .event = event});
}

void Program::begin_loop() {
  commands_.push_back({.kind = Command::Kind::kLoopBegin, .track = track_});
}

void Program::end_loop(const uint32_t* again) {
  commands_.push_back({.kind = Command::Kind::kLoopEnd,
                       .track = track_,
                       .arguments = push(static_cast<const void*>(&again), sizeof(again))});
}

void Program::clear() {
  commands_.clear();
  used_ = track_ = events_ = 0;
}

uint32_t Program::push(const void* arguments, size_t bytes) {
  // Each kernel's arguments start a cache line, and none shares one with the variables above.
  const size_t padded = round_up(bytes, 128);
  if (padded > space_.size() - used_) {
    throw LimitExceeded("the frame has more steps than one launch can carry; split it");
  }
  used_ += padded;
  memcpy(space_.data() + space_.size() - used_, arguments, bytes);
  return used_;
}

}  // namespace pointserve::gpu
