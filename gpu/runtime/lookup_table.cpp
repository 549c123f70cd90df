#include "gpu/runtime/lookup_table.hpp"

#ifdef POINTSERVE_HAS_CUDA
#include "gpu/runtime/cuda/handles.hpp"
#endif

namespace pointserve::gpu {

struct LookupTable::Storage {
  Block words;
  uint64_t texture = 0;

#ifdef POINTSERVE_HAS_CUDA
  int ordinal = 0;

  // On the GPU that allocating the words selected.
  void bind_texture() {
    cuda::check(cudaGetDevice(&ordinal), "name the GPU");
    cudaResourceDesc resource{.resType = cudaResourceTypeLinear};
    resource.res.linear = {words.data(), cudaCreateChannelDesc<uint32_t>(), words.size()};
    const cudaTextureDesc sampling{.readMode = cudaReadModeElementType};
    cudaTextureObject_t object = 0;
    cuda::check(cudaCreateTextureObject(&object, &resource, &sampling, nullptr), "bind a texture");
    texture = object;
  }

  ~Storage() {
    if (texture == 0) return;
    cudaSetDevice(ordinal);
    cudaDestroyTextureObject(texture);
  }
#endif
};

LookupTable::LookupTable(Device& device, std::span<const uint32_t> words)
    : storage_(std::make_unique<Storage>()) {
  storage_->words = device.copy_of(std::as_bytes(words));
#ifdef POINTSERVE_HAS_CUDA
  if (device.is_cuda()) storage_->bind_texture();
#endif
}

LookupTable::LookupTable(LookupTable&&) noexcept = default;
LookupTable& LookupTable::operator=(LookupTable&&) noexcept = default;
LookupTable::~LookupTable() = default;

LookupTable::View LookupTable::view() const {
  return {reinterpret_cast<const uint32_t*>(storage_->words.data()), storage_->texture};
}

}  // namespace pointserve::gpu
