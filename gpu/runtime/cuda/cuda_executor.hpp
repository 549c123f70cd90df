#pragma once

#include <atomic>

#include "gpu/runtime/cuda/graph_cache.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu::cuda {

// Uploads start at once. Kernels are recorded, and finish() sends one parameter block, of their
// arguments and the variables, then launches the graph that has the same commands.
class CudaExecutor final : public Executor {
 public:
  CudaExecutor(Device& device, const LaneMemory& memory, int ordinal, GpuTraits gpu,
               GraphBuilder& builder, std::atomic<int>& lanes_in_flight);

  void begin(Priority priority) override;
  const std::byte* upload(std::span<const std::byte> bytes) override;
  RunReport finish() override;
  void end() noexcept override;
  Program* program() override { return &program_; }

 private:
  static constexpr size_t kArgumentBytes = size_t{512} << 10;

  void send(std::byte* to, std::span<const std::byte> bytes);
  void record_copies();
  void set_in_flight(bool in_flight);

  int ordinal_;
  Block parameters_;
  Block host_parameters_;
  Program program_;
  Player player_;
  GraphCache graphs_;

  Stream high_ = make_stream(-1);
  Stream low_ = make_stream(0);
  cudaStream_t stream_ = high_.get();
  Event started_ = make_event(cudaEventDefault);
  Event uploaded_ = make_event(cudaEventDefault);
  Event finished_ = make_event(cudaEventDefault);
  bool in_flight_ = false;
  std::atomic<int>& lanes_in_flight_;  // Of the whole device.
};

}  // namespace pointserve::gpu::cuda
