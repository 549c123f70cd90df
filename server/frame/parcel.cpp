#include "server/frame/parcel.hpp"

#include "server/frame/bulk_copy.hpp"

namespace pointserve::server {

Parcel::~Parcel() {
  for (const std::string& handle : handles_) store_->release(handle);
}

std::uint32_t Parcel::attach(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared_for_overwrite<std::byte[]>(bytes.size());
  copy_in_parallel(wire::Rope(bytes), copy.get());
  attachments_.emplace_back(wire::Bytes(copy.get(), bytes.size()), copy);
  return attachments_.size() - 1;
}

std::string Parcel::publish(std::shared_ptr<Resident> resident) {
  return handles_.emplace_back(store_->add(std::move(resident), Clock::now()));
}

void Parcel::charge(Quota& quota, const std::string& client) {
  if (!attachments_.empty()) charge_ = quota.charge(client, {.bytes = total_bytes(attachments_)});
}

std::uint64_t total_bytes(const wire::Attachments& attachments) {
  std::uint64_t bytes = 0;
  for (const wire::Rope& attachment : attachments) bytes += attachment.size();
  return bytes;
}

}  // namespace pointserve::server
