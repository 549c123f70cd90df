#include "gpu/runtime/cuda/cuda_executor.hpp"

#include <utility>

#include "gpu/runtime/cuda/copy.hpp"

namespace pointserve::gpu::cuda {
namespace {

double seconds_between(const Event& first, const Event& second) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, first.get(), second.get()), "read its clock");
  return milliseconds * 1e-3;
}

}  // namespace

CudaExecutor::CudaExecutor(Device& device, const LaneMemory& memory, int ordinal, GpuTraits gpu,
                           GraphBuilder& builder, std::atomic<int>& lanes_in_flight)
    : Executor(device, memory),
      ordinal_(ordinal),
      parameters_(device.allocate(Memory::kDevice, kArgumentBytes + kVariableBytes)),
      host_parameters_(device.allocate(Memory::kStaging, kArgumentBytes + kVariableBytes)),
      program_(host_parameters_.bytes().first(kArgumentBytes), gpu),
      player_(gpu),
      graphs_(builder, parameters_.data() + kArgumentBytes),
      lanes_in_flight_(lanes_in_flight) {
  variables_ = {parameters_.data() + kArgumentBytes, host_parameters_.data() + kArgumentBytes};
}

void CudaExecutor::begin(Priority priority) {
  check(cudaSetDevice(ordinal_), "select the GPU");
  stream_ = priority == Priority::kHigh ? high_.get() : low_.get();
}

const std::byte* CudaExecutor::upload(std::span<const std::byte> bytes) {
  // The copy starts now, ahead of kernels already recorded, so it cannot reuse their scratch.
  arena_.fence();
  arena_.lift_fence();
  std::byte* copy = arena_.allocate(bytes.size());
  send(copy, bytes);
  return copy;
}

RunReport CudaExecutor::finish() {
  record_copies();
  const size_t arguments = program_.argument_bytes();
  send(variables_.device - arguments, {variables_.host - arguments, arguments + variables_.used});
  cudaGraphExec_t graph = graphs_.find(program_.commands());
  check(cudaEventRecord(uploaded_.get(), stream_), "start its clock");
  if (graph != nullptr) {
    check(cudaGraphLaunch(graph, stream_), "launch a graph");
  } else {
    player_.run(program_.commands(), variables_.device, variables_.host, stream_);
  }
  check(cudaEventRecord(finished_.get(), stream_), "stop its clock");
  program_.clear();
  check(cudaEventSynchronize(finished_.get()), "run the request");
  set_in_flight(false);

  RunReport report = memory_report();
  report.upload_seconds = seconds_between(started_, uploaded_);
  report.compute_seconds = seconds_between(uploaded_, finished_);
  report.graph_miss = graph == nullptr;
  return report;
}

void CudaExecutor::end() noexcept {
  // An abandoned upload must not read memory that has gone to another request.
  if (in_flight_) cudaStreamSynchronize(stream_);
  set_in_flight(false);
  program_.clear();
  Executor::end();
}

void CudaExecutor::send(std::byte* to, std::span<const std::byte> bytes) {
  if (!in_flight_) check(cudaEventRecord(started_.get(), stream_), "start its clock");
  set_in_flight(true);
  copy_in(bytes, to, stream_, program_.gpu(), lanes_in_flight_ == 1);
}

void CudaExecutor::set_in_flight(bool in_flight) {
  if (std::exchange(in_flight_, in_flight) != in_flight) lanes_in_flight_ += in_flight ? 1 : -1;
}

void CudaExecutor::record_copies() {
  const size_t bytes = variables_.used;
  Executor::copy_out(variables_.device, Count(bytes), 1, {variables_.host, bytes});
  cuda::copy_out(program_, variables<Copy>(copies_), copies_.size());
  copies_.clear();
}

}  // namespace pointserve::gpu::cuda
