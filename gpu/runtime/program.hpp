#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

struct LaunchShape {
  uint32_t blocks = 1;
  uint32_t threads = 1;
  uint32_t block_rows = 1;
  bool cooperative = false;
  uint32_t shared_bytes = 0;  // Beyond what the kernel declares.

  auto operator<=>(const LaunchShape&) const = default;
};

// One step of a recorded request. It holds no value of the request, only where to find them, so
// requests with equal commands can share a graph.
struct Command {
  enum class Kind { kLaunch, kMark, kWait, kLoopBegin, kLoopEnd };

  Kind kind;
  uint32_t track = 0;
  uint32_t event = 0;
  std::uintptr_t kernel = 0;
  LaunchShape shape = {};
  uint32_t arguments = 0;  // How far below the top of the argument space they start.

  auto operator<=>(const Command&) const = default;
};

using Commands = std::vector<Command>;

struct GpuTraits {
  uint32_t multiprocessors;
  bool overlaps_launches;  // A kernel can be scheduled while the one before it still runs.
};

// Records a request's kernels as commands, and their arguments in a block that is uploaded whole.
class Program {
 public:
  // Arguments fill `space` from the top down, so that they adjoin what lies above it.
  Program(std::span<std::byte> space, GpuTraits gpu) : space_(space), gpu_(gpu) {}

  template <class Arguments>
  void launch(void (*kernel)(const Arguments*), LaunchShape shape, const Arguments& arguments) {
    static_assert(std::is_trivially_copyable_v<Arguments> && alignof(Arguments) <= 16);
    commands_.push_back({.kind = Command::Kind::kLaunch,
                         .track = track_,
                         .kernel = reinterpret_cast<std::uintptr_t>(kernel),
                         .shape = shape,
                         .arguments = push(&arguments, sizeof(arguments))});
  }

  // How many blocks to launch for a kernel that strides over at most `wanted` blocks of work.
  // There are three answers, so that inputs of most sizes share one graph.
  uint32_t blocks_for(size_t wanted, uint32_t per_multiprocessor) const;

  // The same for a kernel that may run for many milliseconds. Much work gets blocks that soon end,
  // since only then can another lane's more urgent kernel take their place.
  uint32_t short_blocks_for(size_t wanted, uint32_t per_multiprocessor) const;

  uint32_t mark();
  void wait(uint32_t event);
  void switch_to(uint32_t track) { track_ = track; }

  // The commands between these run once, and again for as long as `*again` is not zero.
  void begin_loop();
  void end_loop(const uint32_t* again);

  void clear();

  const GpuTraits& gpu() const { return gpu_; }
  const Commands& commands() const { return commands_; }
  size_t argument_bytes() const { return used_; }

 private:
  uint32_t push(const void* arguments, size_t bytes);

  std::span<std::byte> space_;
  GpuTraits gpu_;
  Commands commands_;
  uint32_t used_ = 0;
  uint32_t track_ = 0;
  uint32_t events_ = 0;
};

}  // namespace pointserve::gpu
