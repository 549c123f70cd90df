#include "gpu/sparse/grid.hpp"

#include "gpu/runtime/error.hpp"

namespace pointserve::gpu {
namespace {

constexpr double kMaxTaps = 1024;
constexpr double kMaxSide = 1 << 24;  // Float32 still tells one voxel from the next.

void require_each(const char* name, Vec3d values, double lowest, double highest) {
  for (uint32_t axis = 0; axis < 3; ++axis) require_between(name, values[axis], lowest, highest);
}

// A window along one axis, in numbers that cannot overflow.
struct Axis {
  uint32_t index;
  double stride, padding;
  double span;  // From the first tap to the last.
};

template <class Formula>
Vec3d along_each_axis(const Window& w, const Formula& formula) {
  const auto along = [&](uint32_t a) {
    return formula(Axis{a, double(w.stride[a]), double(w.padding[a]),
                        double(w.dilation[a]) * (w.kernel[a] - 1)});
  };
  return {along(0), along(1), along(2)};
}

}  // namespace

Grid checked_grid(Vec3d size, Vec3d corner) {
  require_each("a side of the grid", size, 1, kMaxSide);
  require_each("the grid's lowest coordinate", corner, -kMaxSide, kMaxSide);
  require_between("the number of cells in the grid", size.x * size.y * size.z, 1, kMaxKeys);
  return {size.as<int32_t>(), corner.as<int32_t>()};
}

Window checked_window(Window window) {
  const Vec3d kernel = window.kernel.as<double>();
  require_each("the kernel's size", kernel, 1, kMaxTaps);
  require_between("the number of taps", kernel.x * kernel.y * kernel.z, 1, kMaxTaps);
  require_each("stride", window.stride.as<double>(), 1, 1024);
  require_each("dilation", window.dilation.as<double>(), 1, 1024);
  require_each("padding", window.padding.as<double>(), 0, 1024);
  if (window.reach == Reach::kSubmanifold) {
    if (window.taps() % 2 == 0 || !(window.stride == Index3{1, 1, 1})) {
      throw InvalidArgument("a submanifold layer needs a kernel of odd sizes and a stride of 1");
    }
    window.padding = along_each_axis(window, [](Axis a) { return a.span / 2; }).as<int32_t>();
  }
  return window;
}

Grid output_grid(Grid input, const Window& window) {
  return checked_grid(along_each_axis(window, [&](Axis a) {
    const double last = input.size[a.index] - 1;
    const double size = window.reach == Reach::kTransposed
                            ? last * a.stride - 2 * a.padding + a.span + 1
                            : std::floor((last + 2 * a.padding - a.span) / a.stride) + 1;
    if (size < 1) throw InvalidArgument("the kernel and padding leave no cell of the grid");
    return size;
  }));
}

Grid unclipped_grid(Grid input, Window& window) {
  const bool transposed = window.reach == Reach::kTransposed;
  const Vec3d corner = along_each_axis(window, [&](Axis a) {
    const double first = input.corner[a.index];
    return transposed ? first * a.stride - a.padding
                      : std::ceil((first + a.padding - a.span) / a.stride);
  });
  const Grid grid = checked_grid(widest_output(input.size.as<double>(), window), corner);
  window.padding =
      along_each_axis(window, [&](Axis a) {
        return transposed ? 0 : a.padding + input.corner[a.index] - corner[a.index] * a.stride;
      }).as<int32_t>();
  return grid;
}

Vec3d widest_output(Vec3d size, const Window& window) {
  return along_each_axis(window, [&](Axis a) {
    const double last = size[a.index] - 1;
    return 1 + (window.reach == Reach::kTransposed ? last * a.stride + a.span
                                                   : std::floor((last + a.span) / a.stride));
  });
}

}  // namespace pointserve::gpu
