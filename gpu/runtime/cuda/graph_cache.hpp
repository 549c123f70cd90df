#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "gpu/runtime/cuda/player.hpp"

namespace pointserve::gpu::cuda {

// Builds and destroys graphs on a thread of its own, off every request's path.
class GraphBuilder {
 public:
  GraphBuilder(int ordinal, GpuTraits gpu);

  std::future<GraphExec> build(Commands commands, const std::byte* arguments);
  void discard(GraphExec graph);
  void wait_until_idle();

 private:
  using Job = std::packaged_task<GraphExec()>;

  std::future<GraphExec> enqueue(Job job);
  void work(const std::stop_token& stop, int ordinal);

  Player player_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<Job> jobs_;
  std::jthread thread_;
};

// One lane's graphs, by their commands. When full, it drops the one that has waited longest.
class GraphCache {
 public:
  GraphCache(GraphBuilder& builder, const std::byte* arguments)
      : builder_(builder), arguments_(arguments) {}

  // Null until the graph is built, which the first call for these commands sets going.
  cudaGraphExec_t find(const Commands& commands);

 private:
  struct Entry {
    std::future<GraphExec> pending;
    GraphExec graph;
    uint64_t last_use = 0;

    bool ready();
  };

  bool make_room();

  GraphBuilder& builder_;
  const std::byte* arguments_;
  std::map<Commands, Entry> entries_;
  uint64_t clock_ = 0;
};

}  // namespace pointserve::gpu::cuda
