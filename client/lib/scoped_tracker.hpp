#pragma once

#include "client/lib/client.hpp"

namespace pointserve::client {

// A random name and epoch for a tracker, which is released with this object. The first request
// that uses it sets `start`.
class ScopedTracker {
 public:
  explicit ScopedTracker(Client client);
  ScopedTracker(const ScopedTracker&) = delete;
  ScopedTracker& operator=(const ScopedTracker&) = delete;
  ~ScopedTracker();

  const v1::Tracker& id() const { return id_; }

 private:
  Client client_;
  v1::Tracker id_;
};

}  // namespace pointserve::client
