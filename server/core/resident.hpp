#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/registration/surface.hpp"
#include "server/core/pool.hpp"
#include "server/core/quota.hpp"

namespace pointserve::server {

// What a cloud carries through the server without the engine reading it.
struct CloudHeader {
  struct Stamp {
    std::int64_t seconds;
    std::int32_t nanos;
  };

  std::string frame_id;
  std::optional<Stamp> stamp;
};

// Device memory that outlasts a request, counted against a client.
struct Storage {
  Quota::Charge charge;
  Pool::Part part;

  void shrink_to(std::size_t bytes);
};

struct KeptSurface {
  gpu::SurfaceOptions options;
  gpu::Surface surface;
  Storage storage;
};

// A cloud that stays on the device, with the surfaces last built from it. Thread-safe.
class Resident {
 public:
  static constexpr std::size_t kMaxSurfaces = 4;

  // `storage` holds `points` points of the same kind as `cloud`'s, and is trimmed to them.
  Resident(const gpu::Cloud& cloud, std::uint32_t points, CloudHeader header, Storage storage);

  const gpu::Cloud& cloud() const { return cloud_; }
  const CloudHeader& header() const { return header_; }
  const std::string& owner() const { return storage_.charge.client(); }

  // Null if there is none.
  std::shared_ptr<const KeptSurface> surface(const gpu::SurfaceOptions& options) const;
  // The device must have finished building it.
  void keep(KeptSurface surface);

 private:
  const gpu::Cloud cloud_;
  const CloudHeader header_;
  Storage storage_;

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const KeptSurface>> surfaces_;
};

}  // namespace pointserve::server
