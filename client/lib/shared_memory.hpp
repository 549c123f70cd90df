#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>

#include "client/lib/client.hpp"

namespace pointserve::client {

class LocalConnection;

// Memory that this process and the server both map. A driver writes its points here, and results
// come back here. Leave a region alone while a frame that uses it runs.
class Lease {
 public:
  Lease(Lease&& other) noexcept;
  Lease& operator=(Lease other) noexcept;
  ~Lease();

  // Aligned to a page.
  std::span<std::byte> bytes() const { return bytes_; }

  // Names a part of it, for a Buffer or a Delivery. The server checks the bounds.
  v1::SharedRegion region(std::size_t offset, std::size_t size) const;
  v1::SharedRegion region() const { return region(0, bytes_.size()); }

  // For points that are not in the lease yet. Copies the frame's inline and attached buffers here,
  // and returns a frame that names them and has its inline deliveries share the rest of the lease
  // equally. Each part starts at a multiple of kAlignment.
  v1::Frame stage(v1::Frame frame, const Attachments& attachments = {}) const;
  static constexpr std::size_t kAlignment = 256;

  // The bytes of a result that was delivered into this lease.
  Bytes view(const v1::Buffer& buffer) const;

 private:
  friend class SharedMemory;
  Lease(std::shared_ptr<LocalConnection> connection, std::uint64_t id)
      : connection_(std::move(connection)), id_(id) {}

  std::shared_ptr<LocalConnection> connection_;
  std::uint64_t id_;
  std::span<std::byte> bytes_;
};

// The fastest way to a server on the same machine: points stay in leases, and frames go over its
// local socket without gRPC. Calls take turns, so give each sensor its own.
//
// A timeout or a restart of the server ends the connection and its leases. Calls then fail with
// kUnavailable and the leases stay mapped; make a new SharedMemory to go on.
class SharedMemory {
 public:
  // Any local process could listen under the socket's name, so the server must run as this user, as
  // root, or as `server_user`.
  explicit SharedMemory(const Client& client, std::optional<uid_t> server_user = {});

  Lease lease(std::size_t bytes) const;

  // As Client::run, and its buffers and deliveries may name regions of this connection's leases.
  v1::FrameResult run(v1::Frame frame, const Attachments& attachments = {}) const;

 private:
  std::shared_ptr<LocalConnection> connection_;
  std::string instance_id_;
};

}  // namespace pointserve::client
