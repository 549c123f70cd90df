#pragma once

#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "gpu/runtime/arena.hpp"
#include "gpu/runtime/count.hpp"

namespace pointserve::gpu {

class Program;

// A lane's warm memory, and where it turns when that is not enough.
struct LaneMemory {
  size_t device_bytes;
  size_t staging_bytes;
  Reserve& device_reserve;
  Reserve& staging_reserve;
};

enum class Priority { kHigh, kLow };

struct RunReport {
  double upload_seconds = 0;
  double compute_seconds = 0;
  bool graph_miss = false;  // The kernels were launched one by one, as no graph was ready.
  bool used_reserve = false;
  size_t device_bytes = 0;
};

// Runs one request at a time, on one thread at a time:
//
//   begin(); stage() and upload() the inputs; call operations; copy_out() their outputs;
//   finish(); read() the variables; end();
//
// The CPU's executor does each operation as it is called. CUDA's only records them, and finish()
// launches them together. So no result may be looked at before finish().
class Executor {
 public:
  virtual ~Executor() = default;

  virtual void begin(Priority priority = Priority::kHigh) = 0;
  // The request's one wait. More work may follow it, with another finish().
  virtual RunReport finish() = 0;
  // Frees the request's memory, whether or not it was finished.
  virtual void end() noexcept;

  // Pinned memory, for the host to fill or to read after finish().
  std::span<std::byte> stage(size_t bytes) { return {staging_.allocate(bytes), bytes}; }

  // The device's own copy of staged or shared bytes, which is read from them exactly once.
  virtual const std::byte* upload(std::span<const std::byte> bytes) = 0;

  // Copies `count` items to staged, shared or device memory when all else is done. If they do not
  // fit, nothing is copied.
  void copy_out(const void* items, Count count, size_t item_bytes, std::span<std::byte> to);

  // Where the host can read those items after finish(), with room for their capacity.
  virtual std::span<const std::byte> download(const void* items, Count count, size_t item_bytes);

  // Uninitialised device memory.
  template <class T>
  T* allocate(size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    return reinterpret_cast<T*>(arena_.allocate(count * sizeof(T)));
  }

  // Small device values that start as given and that the host can read() after finish().
  template <class T>
  T* variables(std::span<const T> initial) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= kVariableAlignment);
    return reinterpret_cast<T*>(place(std::as_bytes(initial)));
  }

  template <class T>
  T* variable(const T& initial = {}) {
    return variables(std::span<const T>(&initial, 1));
  }

  template <class T>
  const T& read(const T* variable) const {
    const auto offset = reinterpret_cast<const std::byte*>(variable) - variables_.device;
    return *reinterpret_cast<const T*>(variables_.host + offset);
  }

  uint32_t read(Count count) const {
    if (count.value_ != nullptr) count.value_ = &read(count.value_);
    return count.get();
  }

  // Where CUDA work is recorded; null on the CPU. Only primitives ask.
  virtual Program* program() { return nullptr; }

  struct Copy {
    const std::byte* from;
    Count count;
    size_t item_bytes;
    std::byte* to;
    size_t room;

    POINTSERVE_HD size_t bytes() const {
      const size_t needed = count.get() * item_bytes;
      return needed <= room ? needed : 0;
    }
  };

 protected:
  static constexpr size_t kVariableBytes = size_t{512} << 10;
  static constexpr size_t kVariableAlignment = 16;

  // The variables, as kernels and the host see them.
  struct Variables {
    std::byte* device = nullptr;
    std::byte* host = nullptr;
    size_t used = 0;
  };

  Executor(Device& device, const LaneMemory& memory);

  RunReport memory_report() const;

  Arena arena_;
  Arena staging_;
  Variables variables_;
  std::vector<Copy> copies_;

 private:
  friend class Scratch;
  friend class Tracks;

  std::byte* place(std::span<const std::byte> initial);
};

// A result that exists once the executor has finished.
template <class T>
using Pending = std::function<T(const Executor&)>;

// Frees, at the end of its scope, the device memory allocated within it. Allocate results first.
class Scratch {
 public:
  explicit Scratch(Executor& executor) : executor_(executor), start_(executor.arena_.position()) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  ~Scratch() { executor_.arena_.rewind(start_); }

 private:
  Executor& executor_;
  Arena::Position start_;
};

}  // namespace pointserve::gpu
