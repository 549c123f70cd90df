#pragma once

#include "gpu/math/vector.hpp"

namespace pointserve::gpu {

using Index3 = Vec3<int32_t>;  // Note the order: x, y, z.

// A row of the API's coordinate tensor.
struct alignas(16) Site {
  int32_t batch, z, y, x;
};

// A box of cells. Inside the engine, coordinates count from its corner and keys number its sites in
// the order batch, z, y, x.
struct Grid {
  Index3 size;
  Index3 corner;  // In the user's coordinates. Zero unless the model has no grid.

  POINTSERVE_HD uint64_t cells() const { return uint64_t(size.x) * size.y * size.z; }
  POINTSERVE_HD bool contains(Site s) const {
    return s.x >= 0 && s.x < size.x && s.y >= 0 && s.y < size.y && s.z >= 0 && s.z < size.z;
  }
  POINTSERVE_HD uint64_t key(Site s) const {
    return ((uint64_t(s.batch) * size.z + s.z) * size.y + s.y) * size.x + s.x;
  }
  POINTSERVE_HD Site site(uint64_t key) const {
    return key >> 32 == 0 ? divide(static_cast<uint32_t>(key)) : divide(key);
  }
  bool operator==(const Grid&) const = default;

 private:
  template <class Key>
  POINTSERVE_HD Site divide(Key key) const {
    const Key row = key / size.x;
    const Key slice = row / size.y;
    return {int32_t(slice / size.z), int32_t(slice % size.z), int32_t(row % size.y),
            int32_t(key % size.x)};
  }
};

// Every key of every batch is below this.
inline constexpr uint64_t kMaxKeys = uint64_t{1} << 62;

// What stands in for the grid of a model that has none.
inline constexpr Grid kOpenGrid{{1 << 18, 1 << 18, 1 << 18}, {-(1 << 17), -(1 << 17), -(1 << 17)}};

// Where a layer's output sites come from; see ConvolutionKind in model.proto.
enum class Reach { kSubmanifold, kStrided, kTransposed, kInverse };

// Tap k pairs the coarse coordinate c with the fine one c * stride - padding + k * dilation. The
// output is the coarse side of a strided window, and the fine side of a transposed or inverse one.
struct Window {
  Reach reach = Reach::kSubmanifold;
  Index3 kernel{1, 1, 1};
  Index3 stride{1, 1, 1};
  Index3 padding;
  Index3 dilation{1, 1, 1};

  POINTSERVE_HD uint32_t taps() const { return kernel.x * kernel.y * kernel.z; }

  // Along one axis, the partner of a coordinate through a tap. Negative if there is none.
  POINTSERVE_HD int32_t output_of(int32_t input, uint32_t axis, int32_t tap) const {
    return refines() ? fine(input, axis, tap) : coarse(input, axis, tap);
  }
  POINTSERVE_HD int32_t input_of(int32_t output, uint32_t axis, int32_t tap) const {
    return refines() ? coarse(output, axis, tap) : fine(output, axis, tap);
  }

  bool operator==(const Window&) const = default;

 private:
  POINTSERVE_HD bool refines() const {
    return reach == Reach::kTransposed || reach == Reach::kInverse;
  }
  POINTSERVE_HD int32_t fine(int32_t at, uint32_t axis, int32_t tap) const {
    return at * stride[axis] - padding[axis] + tap * dilation[axis];
  }
  POINTSERVE_HD int32_t coarse(int32_t at, uint32_t axis, int32_t tap) const {
    const int32_t scaled = at + padding[axis] - tap * dilation[axis];
    if (stride[axis] == 1) return scaled;  // The usual strides need no division.
    if (stride[axis] == 2) return scaled % 2 == 0 ? scaled / 2 : -1;
    return scaled % stride[axis] == 0 ? scaled / stride[axis] : -1;
  }
};

// These throw InvalidArgument for what makes no sense or is too large.
Grid checked_grid(Vec3d size, Vec3d corner = {});
// Also centres a submanifold window on its site, whatever padding it was given.
Window checked_window(Window window);

// The grid of a strided or transposed window's output, as spconv and PyTorch size it.
Grid output_grid(Grid input, const Window& window);
// One that holds all that the window can reach. Changes the padding to count from its corner.
Grid unclipped_grid(Grid input, Window& window);
// The widest box that a strided or transposed window can make of a box of this size.
Vec3d widest_output(Vec3d size, const Window& window);

}  // namespace pointserve::gpu
