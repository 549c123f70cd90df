#pragma once

#include <map>
#include <span>

#include "common/file_descriptor.hpp"
#include "gpu/runtime/device.hpp"
#include "server/core/quota.hpp"

namespace pointserve::server {

// The same shared bytes as the host and as kernels address them.
struct SharedBytes {
  std::span<std::byte> host;
  std::span<std::byte> device;
};

// The shared memory of one connection. The server makes and seals each file itself, so no client
// can name other memory, or shrink a file under the server's mapping.
class Leases {
 public:
  struct Grant {
    std::uint64_t id;
    FileDescriptor file;
  };

  Leases(gpu::Device& device, Quota& quota, std::string client)
      : device_(device), quota_(quota), client_(std::move(client)) {}

  // These throw Error.
  Grant open(std::uint64_t bytes);
  void end(std::uint64_t id);
  SharedBytes region(std::uint64_t id, std::uint64_t offset, std::uint64_t size) const;

 private:
  struct Lease {
    Quota::Charge charge;
    gpu::Block host;
    gpu::Block device;
  };

  gpu::Device& device_;
  Quota& quota_;
  std::string client_;
  std::map<std::uint64_t, Lease> leases_;
};

}  // namespace pointserve::server
