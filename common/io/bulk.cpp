#include "common/io/bulk.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <exception>
#include <thread>
#include <vector>

namespace pointserve::io {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kRangeBytes = size_t{256} << 10;
// Starting a thread costs about as much as one call of a body.
constexpr size_t kLeastCallsPerThread = 8;

}  // namespace

// Faulting in small pages takes longer than reading a cached file into them.
std::string reserve(size_t bytes) {
  std::string memory;
  memory.reserve(bytes);
  if (bytes >= 2 * kHugePageBytes) {
    const size_t head = -reinterpret_cast<uintptr_t>(memory.data()) % kHugePageBytes;
    madvise(memory.data() + head, (bytes - head) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
  }
  return memory;
}

std::string allocate(size_t bytes) {
  std::string memory = reserve(bytes);
  memory.resize(bytes);
  return memory;
}

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        body(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    static const size_t cores = std::thread::hardware_concurrency();
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min(cores, count / kLeastCallsPerThread)) {
      others.emplace_back(work);
    }
    work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void parallel_ranges(size_t items, size_t item_bytes,
                     const std::function<void(size_t, size_t)>& body) {
  const size_t size = std::max<size_t>(kRangeBytes / item_bytes, 1);
  parallel_for((items + size - 1) / size,
               [&](size_t i) { body(i * size, std::min(size, items - i * size)); });
}

std::string parallel_join(size_t count, const std::function<std::string(size_t)>& piece) {
  std::vector<std::string> pieces(count);
  parallel_for(count, [&](size_t i) { pieces[i] = piece(i); });
  size_t bytes = 0;
  for (const std::string& each : pieces) bytes += each.size();
  std::string whole = reserve(bytes);
  for (const std::string& each : pieces) whole += each;
  return whole;
}

void copy_strided(const char* from, size_t from_step, char* to, size_t to_step, size_t bytes,
                  size_t count) {
  // With a constant size, memcpy is one load and one store.
  const auto copy = [=](auto size) {
    for (size_t i = 0; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, size);
  };
  // clang-format off
  switch (bytes) {
    case 1: return copy(std::integral_constant<size_t, 1>{});
    case 2: return copy(std::integral_constant<size_t, 2>{});
    case 4: return copy(std::integral_constant<size_t, 4>{});
    case 8: return copy(std::integral_constant<size_t, 8>{});
    default: return copy(bytes);
  }
  // clang-format on
}

}  // namespace pointserve::io
