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
  std::string frame_id;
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

struct KeptTree {
  gpu::PointTree tree;
  Storage storage;
};

// A cloud that stays on the device, with the search structures built from it. Thread-safe.
class Resident {
 public:
  static constexpr std::size_t kMaxSurfaces = 4;

  // `storage` holds the points of the settled `cloud`, and is trimmed to them.
  Resident(const gpu::Cloud& cloud, CloudHeader header, Storage storage);

  const gpu::Cloud& cloud() const { return cloud_; }
  const CloudHeader& header() const { return header_; }
  const std::string& owner() const { return storage_.charge.client(); }

  // Null if there is none.
  std::shared_ptr<const KeptSurface> surface(const gpu::SurfaceOptions& options) const;
  // The device must have finished building it.
  void keep(KeptSurface surface);

  // The same for the tree of all its points. The first one kept lasts as long as the cloud.
  std::shared_ptr<const KeptTree> tree() const;
  void keep(std::shared_ptr<const KeptTree> tree);

 private:
  const gpu::Cloud cloud_;
  const CloudHeader header_;
  Storage storage_;

  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<const KeptSurface>> surfaces_;
  std::shared_ptr<const KeptTree> tree_;
};

}  // namespace pointserve::server
