#include "gpu/runtime/cuda/graph_cache.hpp"

#include <algorithm>

namespace pointserve::gpu::cuda {
namespace {

constexpr size_t kGraphsPerLane = 128;

}  // namespace

GraphBuilder::GraphBuilder(int ordinal, GpuTraits gpu)
    : player_(gpu),
      thread_([this, ordinal](const std::stop_token& stop) { work(stop, ordinal); }) {}

std::future<GraphExec> GraphBuilder::build(Commands commands, const std::byte* arguments) {
  return enqueue(Job([this, commands = std::move(commands), arguments] {
    return player_.build(commands, arguments);
  }));
}

void GraphBuilder::discard(GraphExec graph) {
  enqueue(Job([graph = std::move(graph)]() mutable {
    graph.reset();
    return GraphExec();
  }));
}

void GraphBuilder::wait_until_idle() {
  enqueue(Job([] { return GraphExec(); })).wait();
}

std::future<GraphExec> GraphBuilder::enqueue(Job job) {
  std::future<GraphExec> result = job.get_future();
  const std::scoped_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  queued_.notify_one();
  return result;
}

void GraphBuilder::work(const std::stop_token& stop, int ordinal) {
  cudaSetDevice(ordinal);  // A failure shows in the first job.
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
    lock.lock();
  }
}

bool GraphCache::Entry::ready() {
  if (pending.valid() && pending.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    graph = pending.get();
  }
  return !pending.valid();
}

cudaGraphExec_t GraphCache::find(const Commands& commands) {
  if (const auto found = entries_.find(commands); found != entries_.end()) {
    Entry& entry = found->second;
    entry.last_use = ++clock_;
    return entry.ready() ? entry.graph.get() : nullptr;
  }
  if (make_room()) entries_[commands] = {builder_.build(commands, arguments_), nullptr, ++clock_};
  return nullptr;
}

// An entry that is still being built stays, which also bounds the builder's queue.
bool GraphCache::make_room() {
  if (entries_.size() < kGraphsPerLane) return true;
  const auto oldest = std::ranges::min_element(
      entries_, {}, [](const auto& entry) { return entry.second.last_use; });
  if (!oldest->second.ready()) return false;
  builder_.discard(std::move(oldest->second.graph));
  entries_.erase(oldest);
  return true;
}

}  // namespace pointserve::gpu::cuda
