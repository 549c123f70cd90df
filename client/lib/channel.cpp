#include "client/lib/channel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <sstream>
#include <thread>

#include "client/lib/repeat.hpp"
#include "common/access/address.hpp"
#include "common/wire/protocol.hpp"

namespace pointserve::client {
namespace {

using Clock = std::chrono::steady_clock;
using enum Link::Policy;

constexpr std::chrono::milliseconds kFirstPause{5};
constexpr std::chrono::milliseconds kLongestPause{500};

// The random part tells apart containers, whose processes have the same numbers.
std::string next_name() {
  static std::atomic<std::uint64_t> clients = 0;
  return fmt::format("client {} of process {} ({:08x})", ++clients, ::getpid(),
                     std::random_device()());
}

// So that the clients of one list of replicas do not all make the first their home.
std::string shuffled(const std::string& address) {
  if (!address.starts_with("ipv4:") && !address.starts_with("ipv6:")) return address;
  const std::size_t start = address.find(':') + 1;
  std::vector<std::string> replicas;
  std::istringstream list(address.substr(start));
  for (std::string each; std::getline(list, each, ',');) replicas.push_back(each);
  std::ranges::shuffle(replicas, std::random_device());
  return fmt::format("{}{}", address.substr(0, start), fmt::join(replicas, ","));
}

// Between half of it and all, so that the clients of a replica that died do not return as one.
Clock::duration jittered(Clock::duration pause) {
  std::random_device random;
  return Clock::duration(std::uniform_int_distribution(pause.count() / 2, pause.count())(random));
}

// A server that goes away mid-call has many codes, by the moment and by the proxy between.
bool server_left(const Error& error) {
  // This one may have been stopped by the request, which would then stop the next replica too.
  if (std::strstr(error.what(), wire::kRanAtFailure) != nullptr) return false;
  const Code code = error.code();
  return code == Code::kUnavailable || code == Code::kCancelled || code == Code::kUnknown ||
         (code == Code::kInternal && std::strstr(error.what(), "RST_STREAM") != nullptr);
}

bool is_refusal(const std::optional<Error>& error) {
  return error && error->code() == Code::kUnauthenticated;
}

}  // namespace

std::string method_path(const char* method) {
  return std::string("/pointserve.v1.PointService/") + method;
}

Channel::Channel(std::string address, Options options)
    : address_(std::move(address)),
      options_(std::move(options)),
      name_(next_name()),
      several_(access::may_be_several(address_)),
      target_(shuffled(address_)),
      home_(std::make_shared<Link>(target_, options_, kOneReplica)) {}

std::string Channel::call(const char* method, const google::protobuf::Message& request,
                          const Attachments& attachments, google::protobuf::MessageLite& response,
                          std::chrono::nanoseconds timeout) {
  const wire::Rope bytes = serialise(request, attachments);
  const auto deadline = Clock::now() + timeout;
  const auto send = [&](Link& link) {
    Link::Attempt attempt =
        link.call(method_path(method), name_, bytes, response, deadline - Clock::now());
    if (is_refusal(attempt.error)) link.mark_stale();
    return attempt;
  };

  const bool spreads = several_ && !keeps_to_one_replica(request);
  auto last_start = deadline;
  Clock::duration pause = kFirstPause;
  for (int tries = 0;; ++tries) {
    // Home takes every other retry, as it also reaches a replica that drains, or that refuses the
    // credentials of health checks and can say so.
    const auto policy = spreads && tries % 2 == 0 ? kRoundRobin : kOneReplica;
    const std::shared_ptr<Link> link = usable_link(policy);
    Link::Attempt attempt = send(*link);
    // A refused call has done nothing, and the file may hold a newer token by now.
    if (is_refusal(attempt.error) && !options_.token_file.empty()) {
      attempt = send(*usable_link(policy));
    }
    if (!attempt.error || !server_left(*attempt.error)) {
      found_ = true;
      if (attempt.error) throw Error(*attempt.error);
      return attempt.pass;
    }

    const bool nobody_there = !found_ && policy == kOneReplica && link->unreachable();
    if (nobody_there || !is_safe_to_repeat(request)) throw explain(*attempt.error);
    last_start = std::min(last_start, Clock::now() + options_.retry_for);
    if (Clock::now() + pause >= last_start) {
      found_ = false;
      throw explain(*attempt.error);
    }
    std::this_thread::sleep_for(jittered(pause));
    pause = std::min<Clock::duration>(2 * pause, kLongestPause);
  }
}

std::shared_ptr<Link> Channel::link_for_stream(const std::shared_ptr<Link>& last) {
  try {
    // Only on home's connection is it sure to find the client's handles and trackers.
    if (several_) return usable_link(kOneReplica);
    return last && last->usable() ? last : std::make_shared<Link>(target_, options_, kOneReplica);
  } catch (const Error&) {
    // The files have become unusable, so it goes on with what they held.
    const std::lock_guard lock(mutex_);
    return last ? last : home_;
  }
}

Error Channel::explain(const Error& error) const {
  if (!server_left(error)) return error;
  const char* question = options_.uses_tls()
                             ? "running with TLS, and does each end trust the other's certificate"
                             : "running, and without TLS";
  return {Code::kUnavailable,
          fmt::format("the server at {} is unavailable; is pointserve-server {}? ({})", address_,
                      question, error.what())};
}

std::shared_ptr<Link> Channel::usable_link(Link::Policy policy) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Link>& link = policy == kRoundRobin ? spread_ : home_;
  if (!link || !link->usable()) link = std::make_shared<Link>(target_, options_, policy);
  return link;
}

}  // namespace pointserve::client
