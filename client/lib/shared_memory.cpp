#include "client/lib/shared_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "client/lib/channel.hpp"
#include "client/lib/parts.hpp"
#include "common/local_socket.hpp"
#include "pointserve/v1/local.pb.h"

namespace pointserve::client {

class LocalConnection {
 public:
  LocalConnection(wire::LocalSocket socket, Clock::duration timeout) : socket_(std::move(socket)) {
    // To the socket, zero would mean no limit.
    const auto limit = std::max(std::chrono::ceil<std::chrono::microseconds>(timeout),
                                std::chrono::microseconds(1));
    socket_.set_send_timeout(limit);
    socket_.set_receive_timeout(limit);
  }

  v1::LocalResponse call(const v1::LocalRequest& request, const Attachments& attachments = {},
                         FileDescriptor* descriptor = nullptr) {
    return call(serialise(request, attachments), descriptor);
  }

  v1::LocalResponse call(const wire::Rope& request, FileDescriptor* descriptor = nullptr) {
    wire::Rope reply = exchange(request, descriptor);
    const Bytes bytes = reply.join();
    v1::LocalResponse response;
    if (!response.ParseFromArray(bytes.data(), bytes.size())) {
      throw Error(Code::kInternal,
                  fmt::format("the reply is not a valid {}", response.GetTypeName()));
    }
    check(response.outcome());
    return response;
  }

 private:
  // A reply within this time is worth staying awake for.
  static constexpr std::chrono::microseconds kSpin{300};

  wire::Rope exchange(const wire::Rope& request, FileDescriptor* descriptor) {
    const std::lock_guard lock(mutex_);
    try {
      send_unless_refused(request);
      socket_.spin_until_readable(kSpin);
      if (auto reply = socket_.receive(wire::kMaxMessageBytes, descriptor))
        return *std::move(reply);
    } catch (const std::system_error& error) {
      // A late reply would pass for that of the next request.
      socket_.shutdown();
      const bool late = error.code() == std::errc::timed_out;
      throw Error(late ? Code::kDeadlineExceeded : Code::kUnavailable, error.what());
    }
    throw Error(Code::kUnavailable,
                "the shared-memory connection has ended, and its leases with it; connect again");
  }

  // A server that hangs up part-way may have said why, which is then still there to be read.
  void send_unless_refused(const wire::Rope& request) {
    try {
      socket_.send(request);
    } catch (const std::system_error&) {
      if (!socket_.peer_hung_up()) throw;
    }
  }

  std::mutex mutex_;
  wire::LocalSocket socket_;
};

namespace {

wire::LocalSocket connect_to(const std::string& name) {
  if (name.empty())
    throw Error(Code::kFailedPrecondition, "the server has shared memory turned off");
  try {
    return wire::LocalSocket::connect(name);
  } catch (const std::system_error& error) {
    throw Error(Code::kUnavailable,
                fmt::format("shared memory needs a server on this machine: {}", error.what()));
  }
}

void require_trusted(uid_t user, std::optional<uid_t> server_user) {
  if (user == ::geteuid() || user == 0 || user == server_user) return;
  throw Error(Code::kPermissionDenied,
              fmt::format("the local socket belongs to user {}; if the server runs as that user, "
                          "give it as server_user",
                          user));
}

// If the file could shrink, touching the mapping could kill this process.
std::span<std::byte> map_sealed(const FileDescriptor& file, std::size_t size) {
  struct stat info{};
  const int seals = ::fcntl(file.get(), F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(file.get(), &info) != 0 ||
      std::cmp_less(info.st_size, size)) {
    throw Error(Code::kInternal, "the server sent no sealed memory of the size asked for");
  }
  void* memory =
      ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file.get(), 0);
  if (memory == MAP_FAILED) {
    throw Error(Code::kResourceExhausted, fmt::format("cannot map a lease of {} bytes: {}", size,
                                                      std::generic_category().message(errno)));
  }
  return {static_cast<std::byte*>(memory), size};
}

}  // namespace

Lease::Lease(Lease&& other) noexcept
    : connection_(std::move(other.connection_)),
      id_(other.id_),
      bytes_(std::exchange(other.bytes_, {})) {}

Lease& Lease::operator=(Lease other) noexcept {
  std::swap(connection_, other.connection_);
  std::swap(id_, other.id_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Lease::~Lease() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
  if (!connection_) return;
  try {
    v1::LocalRequest request;
    request.set_end_lease(id_);
    connection_->call(request);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it ends with the connection instead.
  }
}

v1::SharedRegion Lease::region(std::size_t offset, std::size_t size) const {
  v1::SharedRegion region;
  region.set_lease(id_);
  region.set_offset(offset);
  region.set_size(size);
  return region;
}

v1::Frame Lease::stage(v1::Frame frame, const Attachments& attachments) const {
  const auto round_down = [](std::size_t size) { return size / kAlignment * kAlignment; };
  std::size_t used = 0;
  for_each<v1::Buffer>(frame, [&](v1::Buffer& buffer) {
    if (!buffer.has_data() && !buffer.has_attachment()) return;
    const wire::Rope source = bytes_of(buffer, attachments);
    if (source.size() > bytes_.size() - used) {
      throw Error(Code::kOutOfRange,
                  fmt::format("the frame does not fit in a lease of {} bytes", bytes_.size()));
    }
    source.copy_to(bytes_.data() + used);
    *buffer.mutable_shared() = region(used, source.size());
    used = std::min(round_down(used + source.size() + kAlignment - 1), bytes_.size());
  });

  std::vector<v1::Delivery*> deliveries;
  for_each<v1::Delivery>(frame, [&](v1::Delivery& delivery) {
    if (delivery.mode() == v1::DELIVERY_MODE_INLINE) deliveries.push_back(&delivery);
  });
  for (std::size_t i = 0; i < deliveries.size(); ++i) {
    const std::size_t share = round_down((bytes_.size() - used) / deliveries.size());
    deliveries[i]->set_mode(v1::DELIVERY_MODE_SHARED);
    *deliveries[i]->mutable_region() = region(used + i * share, share);
  }
  return frame;
}

Bytes Lease::view(const v1::Buffer& buffer) const {
  const v1::SharedRegion& region = buffer.shared();
  if (!buffer.has_shared() || region.lease() != id_ || region.offset() > bytes_.size() ||
      region.size() > bytes_.size() - region.offset()) {
    throw Error(Code::kInvalidArgument, "the buffer is not in this lease");
  }
  return bytes_.subspan(region.offset(), region.size());
}

SharedMemory::SharedMemory(const Client& client, std::optional<uid_t> server_user) {
  v1::StatusResponse status;
  const std::string pass =
      client.channel().call("Status", v1::StatusRequest(), {}, status, client.timeout());
  wire::LocalSocket socket = connect_to(status.local_socket());
  require_trusted(socket.peer().uid, server_user);
  connection_ = std::make_shared<LocalConnection>(std::move(socket), client.timeout());
  if (!pass.empty()) connection_->call(wire::Rope(std::as_bytes(std::span(pass))));
  instance_id_ = status.instance_id();
}

Lease SharedMemory::lease(std::size_t bytes) const {
  v1::LocalRequest request;
  request.set_lease_bytes(bytes);
  FileDescriptor file;
  Lease lease(connection_, connection_->call(request, {}, &file).lease());
  lease.bytes_ = map_sealed(file, bytes);
  return lease;
}

v1::FrameResult SharedMemory::run(v1::Frame frame, const Attachments& attachments) const {
  v1::LocalRequest request;
  *request.mutable_frame() = std::move(frame);
  v1::LocalResponse response = connection_->call(request, attachments);
  if (response.result().execution().instance_id() != instance_id_) {
    throw Error(Code::kFailedPrecondition,
                "the local socket belongs to another server than the one at the client's address");
  }
  return std::move(*response.mutable_result());
}

}  // namespace pointserve::client
