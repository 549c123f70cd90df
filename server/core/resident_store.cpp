#include "server/core/resident_store.hpp"

#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/core/text.hpp"

namespace pointserve::server {

ResidentStore::ResidentStore(gpu::Block memory, const QuotaLimits& limits, Seconds idle_timeout)
    : pool_(std::move(memory)),
      quota_("resident clouds", limits),
      memory_flag_(limits.total_bytes.flag),
      idle_timeout_(idle_timeout) {}

Storage ResidentStore::allot(const std::string& client, std::size_t bytes) {
  return take(client, {.count = 1, .bytes = bytes});
}

std::optional<Storage> ResidentStore::allot_beside(const Resident& resident, std::size_t bytes) {
  try {
    return take(resident.owner(), {.bytes = bytes});
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string ResidentStore::add(std::shared_ptr<Resident> resident, Clock::time_point now) {
  std::string handle = random_token();
  const std::scoped_lock lock(mutex_);
  entries_.emplace(handle, Entry{std::move(resident), now});
  return handle;
}

std::shared_ptr<Resident> ResidentStore::find(const std::string& handle, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(handle);
  if (found == entries_.end() || is_idle(found->second, now)) {
    throw Error(Code::kNotFound,
                fmt::format("no resident cloud has this handle: it was released, lay unused for {} "
                            "s (--resident-timeout), or is from before a restart; send it again",
                            idle_timeout_.count()));
  }
  found->second.last_use = now;
  return found->second.resident;
}

void ResidentStore::release(const std::string& handle) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(handle);
}

void ResidentStore::release_idle(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return is_idle(entry.second, now); });
}

Storage ResidentStore::take(const std::string& client, Amount amount) {
  Quota::Charge charge = quota_.charge(client, amount);
  std::optional<Pool::Part> part = pool_.take(amount.bytes);
  if (!part) {
    throw Error(Code::kResourceExhausted,
                fmt::format("the memory for resident clouds has no {} bytes free in one piece; "
                            "release some or raise {}",
                            amount.bytes, memory_flag_));
  }
  return {std::move(charge), *std::move(part)};
}

bool ResidentStore::is_idle(const Entry& entry, Clock::time_point now) const {
  return now - entry.last_use > idle_timeout_;
}

}  // namespace pointserve::server
