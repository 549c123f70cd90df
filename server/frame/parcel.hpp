#pragma once

#include <utility>

#include "common/wire/codec.hpp"
#include "server/core/resident_store.hpp"

namespace pointserve::server {

// What travels with a reply: the bytes of its inline buffers, and its new handles. Nobody could
// release a handle that never reached the client, so the parcel does, unless it is delivered.
class Parcel {
 public:
  explicit Parcel(ResidentStore& store) : store_(&store) {}
  Parcel(Parcel&&) noexcept = default;
  ~Parcel();

  // Copies the bytes, so that a slow reader holds no lane. Returns the attachment's index.
  std::uint32_t attach(std::span<const std::byte> bytes);
  // Stores the cloud, and returns its handle.
  std::string publish(std::shared_ptr<Resident> resident);
  // Counts the attachments against the client for as long as the parcel lives.
  void charge(Quota& quota, const std::string& client);

  const wire::Attachments& attachments() const { return attachments_; }
  void mark_delivered() { handles_.clear(); }

 private:
  ResidentStore* store_;
  wire::Attachments attachments_;
  std::vector<std::string> handles_;
  Quota::Charge charge_;
};

std::uint64_t total_bytes(const wire::Attachments& attachments);

}  // namespace pointserve::server
