#include "gpu/runtime/cuda/player.hpp"

#include <algorithm>

#include "gpu/runtime/cuda/kernel.cuh"

// CUDA 13 gave these signatures the plain names.
#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#undef cudaStreamUpdateCaptureDependencies
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaStreamUpdateCaptureDependencies cudaStreamUpdateCaptureDependencies_v2
#define cudaGraphAddNode cudaGraphAddNode_v2
#endif

namespace pointserve::gpu::cuda {
namespace {

using Kind = Command::Kind;

__global__ void decide_next_round(const uint32_t* const* again, cudaGraphConditionalHandle loop) {
  cudaGraphSetConditional(loop, *enter(again));
}

constexpr auto kNoInnerLoop = [](std::span<const Command>, const Command&, cudaStream_t) {
  throw std::logic_error("loops do not nest");
};

}  // namespace

void start_kernel(const void* kernel, LaunchShape shape, void** parameters, cudaStream_t stream,
                  bool overlap) {
  cudaLaunchAttribute attributes[2] = {{.id = cudaLaunchAttributeCooperative},
                                       {.id = cudaLaunchAttributeProgrammaticStreamSerialization}};
  attributes[0].val.cooperative = shape.cooperative;
  attributes[1].val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{.gridDim = {shape.blocks, shape.block_rows},
                                  .blockDim = {shape.threads},
                                  .dynamicSmemBytes = shape.shared_bytes,
                                  .stream = stream,
                                  .attrs = attributes,
                                  .numAttrs = overlap ? 2U : 1U};
  check(cudaLaunchKernelExC(&config, kernel, parameters), "launch a kernel");
}

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, decide_next_round),
        "find code for this GPU (build again on this machine)");
  return attributes.ptxVersion;
}

Player::Player(GpuTraits gpu) : gpu_(gpu) {
  for (Stream& side : sides_) side = make_stream();
}

template <class Loop>
void Player::play(Span commands, cudaStream_t main, const Loop& loop) {
  // A kernel may overlap only a kernel, and only if that is all it waits for. Cooperative kernels
  // measure slower when they take part.
  bool follows_kernel[Tracks::kSideTracks + 1] = {};
  for (auto command = commands.begin(); command != commands.end(); ++command) {
    cudaStream_t stream = command->track == 0 ? main : sides_[command->track - 1].get();
    bool& overlap = follows_kernel[command->track];
    switch (command->kind) {
      case Kind::kLaunch:
        overlap = overlap && !command->shape.cooperative;
        launch(*command, stream, overlap && gpu_.overlaps_launches);
        overlap = !command->shape.cooperative;
        break;
      case Kind::kMark:
        check(cudaEventRecord(event(command->event), stream), "mark a track");
        break;
      case Kind::kWait:
        check(cudaStreamWaitEvent(stream, event(command->event)), "wait for a track");
        overlap = false;
        break;
      case Kind::kLoopBegin: {
        const auto end = std::ranges::find(command, commands.end(), Kind::kLoopEnd, &Command::kind);
        // A loop without an end is what an operation leaves when it throws while recording.
        if (end == commands.end()) break;
        loop(Span(command + 1, end), *end, stream);
        command = end;
        overlap = false;
        break;
      }
      case Kind::kLoopEnd:
        break;
    }
  }
}

void Player::run(const Commands& commands, const std::byte* arguments,
                 const std::byte* host_arguments, cudaStream_t stream) {
  arguments_ = arguments;
  play(commands, stream, [&](Span body, const Command& end, cudaStream_t track) {
    const uint32_t* flag = nullptr;
    memcpy(&flag, host_arguments - end.arguments, sizeof(flag));
    for (uint32_t again = 1; again != 0;) {
      play(body, track, kNoInnerLoop);
      check(cudaMemcpyAsync(&again, flag, sizeof(again), cudaMemcpyDefault, track), "read a flag");
      check(cudaStreamSynchronize(track), "run a loop");
    }
  });
}

GraphExec Player::build(const Commands& commands, const std::byte* arguments) {
  arguments_ = arguments;
  check(cudaStreamBeginCapture(capture_.get(), cudaStreamCaptureModeThreadLocal), "capture");
  play(commands, capture_.get(), [this](Span body, const Command& end, cudaStream_t track) {
    capture_loop(body, end, track);
  });
  cudaGraph_t captured = nullptr;
  check(cudaStreamEndCapture(capture_.get(), &captured), "capture");
  const Graph graph(captured);

  cudaGraphExec_t instance = nullptr;
  check(cudaGraphInstantiate(&instance, graph.get()), "build a graph");
  GraphExec executable(instance);
  check(cudaGraphUpload(instance, capture_.get()), "upload a graph");
  check(cudaStreamSynchronize(capture_.get()), "upload a graph");
  return executable;
}

void Player::launch(const Command& command, cudaStream_t stream, bool overlap) const {
  const std::byte* arguments = arguments_ - command.arguments;
  void* parameters[] = {&arguments};
  start_kernel(reinterpret_cast<const void*>(command.kernel), command.shape, parameters, stream,
               overlap);
}

void Player::capture_loop(Span body, const Command& end, cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* before = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  size_t count = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &before, &edges, &count),
        "inspect a capture");

  cudaGraphNodeParams loop{.type = cudaGraphNodeTypeConditional};
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1,
                                         cudaGraphCondAssignDefault),
        "add a loop");
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph, before, edges, count, &loop), "add a loop");
  check(cudaStreamUpdateCaptureDependencies(stream, &node, nullptr, 1,
                                            cudaStreamSetCaptureDependencies),
        "add a loop");

  check(cudaStreamBeginCaptureToGraph(loop_body_.get(), loop.conditional.phGraph_out[0], nullptr,
                                      nullptr, 0, cudaStreamCaptureModeThreadLocal),
        "capture a loop");
  play(body, loop_body_.get(), kNoInnerLoop);
  const std::byte* again = arguments_ - end.arguments;
  void* parameters[] = {&again, &loop.conditional.handle};
  start_kernel(reinterpret_cast<const void*>(decide_next_round), {}, parameters, loop_body_.get(),
               gpu_.overlaps_launches);
  check(cudaStreamEndCapture(loop_body_.get(), nullptr), "capture a loop");
}

cudaEvent_t Player::event(uint32_t index) {
  while (events_.size() <= index) events_.push_back(make_event(cudaEventDisableTiming));
  return events_[index].get();
}

}  // namespace pointserve::gpu::cuda
