#include "server/core/leases.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <atomic>

#include "server/core/error.hpp"

namespace pointserve::server {
namespace {

// Unique across connections, so that a region sent on the wrong one is an error.
std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

FileDescriptor make_sealed_file(std::uint64_t bytes) {
  FileDescriptor file(check_errno(
      ::memfd_create("pointserve-lease", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"));
  // Allocating now makes a lack of memory an error here, and not a signal later.
  check_errno(TEMP_FAILURE_RETRY(::fallocate(file.get(), 0, 0, static_cast<off_t>(bytes))),
              "fallocate");
  check_errno(::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "seal");
  return file;
}

gpu::Block map(const FileDescriptor& file, std::size_t bytes) {
  void* memory =
      ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
  check_errno(memory == MAP_FAILED ? -1 : 0, "mmap");
  return {{static_cast<std::byte*>(memory), bytes},
          [bytes](std::byte* mapped) { ::munmap(mapped, bytes); }};
}

Error unknown_lease(std::uint64_t id) {
  return {Code::kNotFound, fmt::format("this connection holds no lease {}", id)};
}

}  // namespace

Leases::Grant Leases::open(std::uint64_t bytes) {
  if (bytes == 0) throw invalid("lease_bytes is 0; lease at least one byte");
  Lease lease{quota_.charge(client_, {.count = 1, .bytes = bytes})};
  Grant grant{next_id()};
  try {
    grant.file = make_sealed_file(bytes);
    lease.host = map(grant.file, bytes);
  } catch (const std::system_error& error) {
    throw Error(Code::kResourceExhausted,
                fmt::format("the machine cannot share {} bytes: {}", bytes, error.what()));
  }
  lease.device = device_.share(lease.host.bytes());
  leases_.emplace(grant.id, std::move(lease));
  return grant;
}

void Leases::end(std::uint64_t id) {
  if (leases_.erase(id) == 0) throw unknown_lease(id);
}

SharedBytes Leases::region(std::uint64_t id, std::uint64_t offset, std::uint64_t size) const {
  const auto found = leases_.find(id);
  if (found == leases_.end()) throw unknown_lease(id);
  const Lease& lease = found->second;
  if (offset > lease.host.size() || size > lease.host.size() - offset) {
    throw invalid(fmt::format("{} bytes at offset {} run past the end of lease {}, which has {}",
                              size, offset, id, lease.host.size()));
  }
  return {lease.host.bytes().subspan(offset, size), lease.device.bytes().subspan(offset, size)};
}

}  // namespace pointserve::server
