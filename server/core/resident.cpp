#include "server/core/resident.hpp"

#include <algorithm>

namespace pointserve::server {

void Storage::shrink_to(std::size_t bytes) {
  part.shrink_to(bytes);
  charge.shrink_to(bytes);
}

Resident::Resident(const gpu::Cloud& cloud, CloudHeader header, Storage storage)
    : cloud_(cloud.with(storage.part.bytes().data(), cloud.size)),
      header_(std::move(header)),
      storage_(std::move(storage)) {
  storage_.shrink_to(cloud_.capacity_bytes());
}

std::shared_ptr<const KeptSurface> Resident::surface(const gpu::SurfaceOptions& options) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(surfaces_, options, &KeptSurface::options);
  return found != surfaces_.end() ? *found : nullptr;
}

void Resident::keep(KeptSurface surface) {
  const std::scoped_lock lock(mutex_);
  // Two requests may have built the same one.
  if (std::ranges::count(surfaces_, surface.options, &KeptSurface::options) > 0) return;
  if (surfaces_.size() == kMaxSurfaces) surfaces_.pop_front();
  surfaces_.push_back(std::make_shared<const KeptSurface>(std::move(surface)));
}

std::shared_ptr<const KeptTree> Resident::tree() const {
  const std::scoped_lock lock(mutex_);
  return tree_;
}

void Resident::keep(std::shared_ptr<const KeptTree> tree) {
  const std::scoped_lock lock(mutex_);
  if (!tree_) tree_ = std::move(tree);
}

}  // namespace pointserve::server
