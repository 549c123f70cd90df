#pragma once

#include <unordered_map>

#include "server/core/clock.hpp"
#include "server/core/resident.hpp"

namespace pointserve::server {

// Resident clouds by handle, in one block of device memory. A request that has found a cloud keeps
// it whatever then happens to the handle. Thread-safe. It must outlive all that it hands out.
class ResidentStore {
 public:
  // `memory` is as large as the limit on the total.
  ResidentStore(gpu::Block memory, const QuotaLimits& limits, Seconds idle_timeout);

  // Room for one more cloud. Throws RESOURCE_EXHAUSTED.
  Storage allot(const std::string& client, std::size_t bytes);
  // Room for something derived from a cloud, at its owner's cost, if there is any.
  std::optional<Storage> allot_beside(const Resident& resident, std::size_t bytes);

  // Returns the new handle.
  std::string add(std::shared_ptr<Resident> resident, Clock::time_point now);
  // Counts as a use. Throws NOT_FOUND.
  std::shared_ptr<Resident> find(const std::string& handle, Clock::time_point now);
  void release(const std::string& handle);
  void release_idle(Clock::time_point now);

  const Quota& quota() const { return quota_; }

 private:
  struct Entry {
    std::shared_ptr<Resident> resident;
    Clock::time_point last_use;
  };

  Storage take(const std::string& client, Amount amount);
  bool is_idle(const Entry& entry, Clock::time_point now) const;

  Pool pool_;
  Quota quota_;
  const char* memory_flag_;
  Seconds idle_timeout_;

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace pointserve::server
