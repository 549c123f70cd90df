#pragma once

#include <map>
#include <mutex>
#include <string>

#include "server/config.hpp"

namespace pointserve::server {

struct Amount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  bool operator==(const Amount&) const = default;
};

// Who holds how much of one kind of thing, bounded for each client and in total. Thread-safe. It
// must outlive its charges.
class Quota {
 public:
  // Counts against a client until it is destroyed.
  class Charge {
   public:
    Charge() = default;
    Charge(Charge&& other) noexcept { swap(other); }
    Charge& operator=(Charge other) noexcept {
      swap(other);
      return *this;
    }
    ~Charge();

    const std::string& client() const { return client_; }
    void shrink_to(std::uint64_t bytes);

   private:
    friend class Quota;
    void swap(Charge& other) noexcept;

    Quota* quota_ = nullptr;
    std::string client_;
    Amount amount_;
  };

  // `things` is a plural for messages, such as "leases".
  Quota(const char* things, const QuotaLimits& limits) : things_(things), limits_(limits) {}

  // Throws RESOURCE_EXHAUSTED, naming the limit.
  Charge charge(const std::string& client, Amount amount);

  Amount total() const;
  std::map<std::string, Amount> by_client() const;

 private:
  void refund(const std::string& client, Amount amount);

  const char* things_;
  QuotaLimits limits_;

  mutable std::mutex mutex_;
  Amount total_;
  std::map<std::string, Amount> clients_;
};

}  // namespace pointserve::server
