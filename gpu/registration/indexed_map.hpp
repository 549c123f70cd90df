#pragma once

#include "gpu/registration/registration.hpp"
#include "gpu/runtime/device.hpp"

namespace pointserve::gpu {

// A large target, made ready once for every method, in device memory of its own. Any number of
// executors may use it at once.
class IndexedMap {
 public:
  // Slow: it finishes the executor's work several times.
  IndexedMap(Device& device, Executor& executor, const Cloud& cloud, double leaf);

  // The options' leaf is the source's alone, and their resolution must be empty.
  Registration locate(Executor& executor, Scan& source, RegistrationOptions options) const;

  // Has no points, but says what the map's local coordinates are.
  const Cloud& frame() const { return frame_; }
  uint32_t points() const { return surface_.tree.capacity; }
  size_t bytes() const;

 private:
  Cells add_cells(Device& device, Executor& executor, CellShape shape);
  double cell_edge(CellShape shape) const;

  double leaf_;
  Cloud frame_;
  std::vector<Block> memory_;
  Surface surface_;
  Cells discs_;
  Cells gaussians_;
};

}  // namespace pointserve::gpu
