#include "server/core/quota.hpp"

#include <fmt/core.h>

#include <utility>

#include "server/core/error.hpp"

namespace pointserve::server {

Quota::Charge::~Charge() {
  if (quota_ != nullptr) quota_->refund(client_, amount_);
}

void Quota::Charge::shrink_to(std::uint64_t bytes) {
  quota_->refund(client_, {.bytes = std::exchange(amount_.bytes, bytes) - bytes});
}

void Quota::Charge::swap(Charge& other) noexcept {
  std::swap(quota_, other.quota_);
  std::swap(client_, other.client_);
  std::swap(amount_, other.amount_);
}

Quota::Charge Quota::charge(const std::string& client, Amount amount) {
  const auto require = [this](const char* holder, std::uint64_t held, std::uint64_t more,
                              const char* unit, const Limit& limit) {
    if (more <= limit.value - held) return;
    throw Error(Code::kResourceExhausted,
                fmt::format("{} holds {} {}{} and needs {} more, but the limit is {}; free some or "
                            "raise {}",
                            holder, held, unit, things_, more, limit.value, limit.flag));
  };
  Charge charge;
  charge.client_ = client;

  const std::scoped_lock lock(mutex_);
  const auto found = clients_.find(client);
  const Amount held = found != clients_.end() ? found->second : Amount{};
  require("this client", held.count, amount.count, "", limits_.client_count);
  require("this client", held.bytes, amount.bytes, "bytes of ", limits_.client_bytes);
  require("the server", total_.count, amount.count, "", limits_.total_count);
  require("the server", total_.bytes, amount.bytes, "bytes of ", limits_.total_bytes);
  clients_[client] = {held.count + amount.count, held.bytes + amount.bytes};
  total_ = {total_.count + amount.count, total_.bytes + amount.bytes};
  charge.quota_ = this;
  charge.amount_ = amount;
  return charge;
}

Amount Quota::total() const {
  const std::scoped_lock lock(mutex_);
  return total_;
}

std::map<std::string, Amount> Quota::by_client() const {
  const std::scoped_lock lock(mutex_);
  return clients_;
}

void Quota::refund(const std::string& client, Amount amount) {
  const std::scoped_lock lock(mutex_);
  Amount& held = clients_[client];
  held = {held.count - amount.count, held.bytes - amount.bytes};
  total_ = {total_.count - amount.count, total_.bytes - amount.bytes};
  if (held == Amount{}) clients_.erase(client);
}

}  // namespace pointserve::server
