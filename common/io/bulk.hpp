#pragma once

#include <cstddef>
#include <functional>
#include <string>

// Memory and threads for files of millions of points. Small jobs stay on the caller's thread.
namespace pointserve::io {

// An empty string of that capacity, in huge pages where the kernel lends them.
std::string reserve(size_t bytes);
// Likewise, and filled with zeros.
std::string allocate(size_t bytes);

// Calls `body(i)` for each i below `count`, from all cores. If any throw, it throws what a plain
// loop would have.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

// Calls `body(first, count)` on ranges that cover `items` of `item_bytes` each, and fit the cache.
void parallel_ranges(size_t items, size_t item_bytes,
                     const std::function<void(size_t, size_t)>& body);

// `piece(0) + piece(1) + ...`, made on all cores.
std::string parallel_join(size_t count, const std::function<std::string(size_t)>& piece);

// Copies `count` items of `bytes` each, which lie the given steps apart.
void copy_strided(const char* from, size_t from_step, char* to, size_t to_step, size_t bytes,
                  size_t count);

}  // namespace pointserve::io
