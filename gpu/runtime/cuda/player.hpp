#pragma once

#include <array>
#include <span>
#include <vector>

#include "gpu/runtime/cuda/handles.hpp"
#include "gpu/runtime/program.hpp"
#include "gpu/runtime/tracks.hpp"

namespace pointserve::gpu::cuda {

// With `overlap`, it may start while the kernel before it still runs.
void start_kernel(const void* kernel, LaunchShape shape, void** parameters, cudaStream_t stream,
                  bool overlap);

// The architecture, such as 90, whose source this GPU runs: on a newer GPU than the build knew,
// that is an older one's. Throws if the build has no code for it.
int compiled_architecture();

// Issues recorded commands to CUDA, either to run now or to become a graph.
class Player {
 public:
  explicit Player(GpuTraits gpu);

  // `arguments` is the top of the argument space on the device, and `host_arguments` of its copy.
  // With no graph to hold a loop, the host waits for each round to learn whether there is another.
  void run(const Commands& commands, const std::byte* arguments, const std::byte* host_arguments,
           cudaStream_t stream);

  GraphExec build(const Commands& commands, const std::byte* arguments);

 private:
  using Span = std::span<const Command>;

  template <class Loop>
  void play(Span commands, cudaStream_t main, const Loop& loop);
  void launch(const Command& command, cudaStream_t stream, bool overlap) const;
  void capture_loop(Span body, const Command& end, cudaStream_t stream);
  cudaEvent_t event(uint32_t index);

  GpuTraits gpu_;
  const std::byte* arguments_ = nullptr;
  Stream capture_ = make_stream();
  Stream loop_body_ = make_stream();
  std::array<Stream, Tracks::kSideTracks> sides_;
  std::vector<Event> events_;
};

}  // namespace pointserve::gpu::cuda
