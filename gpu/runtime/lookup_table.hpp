#pragma once

#include <memory>
#include <span>

#include "gpu/runtime/device.hpp"
#include "gpu/runtime/portable.hpp"

namespace pointserve::gpu {

// Constant 32-bit words for kernels of either executor, made once, before any request. They take no
// __constant__ memory, of which a whole module has only 64 KiB.
class LookupTable {
 public:
  // What kernels take. It is valid while its table lives, wherever that has been moved.
  struct View {
    const uint32_t* words;
    uint64_t texture;

    // On a GPU, through the read-only cache.
    POINTSERVE_HD uint32_t operator[](uint32_t index) const {
#ifdef __CUDA_ARCH__
      return __ldg(words + index);
#else
      return words[index];
#endif
    }

    // On a GPU, through the texture unit.
    POINTSERVE_HD uint32_t fetch(uint32_t index) const {
#ifdef __CUDA_ARCH__
      return tex1Dfetch<uint32_t>(texture, static_cast<int>(index));
#else
      return words[index];
#endif
    }
  };

  LookupTable(Device& device, std::span<const uint32_t> words);
  LookupTable(LookupTable&&) noexcept;
  LookupTable& operator=(LookupTable&&) noexcept;
  ~LookupTable();

  View view() const;

 private:
  struct Storage;

  std::unique_ptr<Storage> storage_;
};

}  // namespace pointserve::gpu
