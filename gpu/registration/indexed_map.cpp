#include "gpu/registration/indexed_map.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {

IndexedMap::IndexedMap(Device& device, Executor& executor, const Cloud& cloud, double leaf)
    : leaf_(leaf), frame_{cloud.layout, nullptr, Count(0), cloud.origin, cloud.anchor} {
  require_positive("leaf", leaf);
  Cloud sparse = downsample(executor, cloud, leaf);
  executor.finish();
  sparse.size = Count(executor.read(sparse.size));
  if (sparse.size.capacity() == 0) throw InvalidArgument("the map has no usable point");

  const SurfaceOptions options{.neighbors = RegistrationOptions{}.neighbors};
  memory_.push_back(device.allocate(Memory::kDevice, surface_bytes(sparse, options)));
  surface_ = build_surface(executor, sparse, options, memory_.back().data());
  discs_ = add_cells(device, executor, CellShape::kDiscs);
  gaussians_ = add_cells(device, executor, CellShape::kGaussian);
  executor.finish();
}

Registration IndexedMap::locate(Executor& executor, Scan& source,
                                RegistrationOptions options) const {
  if (options.resolution) {
    throw InvalidArgument("a map's cells are sized when it is loaded; leave resolution out");
  }
  const CellShape shape = options.target_surface().cells;
  options.resolution = cell_edge(shape);
  Scan target{frame_, surface_};
  target.surface->cells = shape == CellShape::kDiscs ? discs_ : gaussians_;
  return register_scans(executor, source, target, options);
}

size_t IndexedMap::bytes() const {
  size_t total = 0;
  for (const Block& block : memory_) total += block.size();
  return total;
}

// A first build counts the cells, so that the lasting one takes no more memory than they need.
Cells IndexedMap::add_cells(Device& device, Executor& executor, CellShape shape) {
  const auto build = [&](uint32_t room, std::byte* storage) {
    return build_cells(executor, surface_.tree, surface_.normals, shape, cell_edge(shape), room,
                       storage);
  };
  const Scratch scratch(executor);
  const Count counted = build(points(), executor.allocate<std::byte>(cells_bytes(points()))).count;
  executor.finish();
  const uint32_t room = executor.read(counted);
  memory_.push_back(device.allocate(Memory::kDevice, cells_bytes(room)));
  return build(room, memory_.back().data()).cells;
}

double IndexedMap::cell_edge(CellShape shape) const {
  return leaf_ * (shape == CellShape::kDiscs ? 2 : 4);
}

}  // namespace pointserve::gpu
