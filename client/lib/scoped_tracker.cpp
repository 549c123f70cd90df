#include "client/lib/scoped_tracker.hpp"

#include <random>

namespace pointserve::client {

ScopedTracker::ScopedTracker(Client client) : client_(std::move(client)) {
  std::random_device entropy;
  std::uniform_int_distribution<std::uint64_t> any_but_zero(1);
  id_.set_name(std::to_string(any_but_zero(entropy)));
  id_.set_epoch(any_but_zero(entropy));
}

ScopedTracker::~ScopedTracker() {
  try {
    client_.with_timeout(std::chrono::seconds(1)).release_tracker(id_);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the server ends an unused one by itself
  }
}

}  // namespace pointserve::client
