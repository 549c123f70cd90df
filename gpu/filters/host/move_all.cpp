#include "gpu/filters/host/move_all.hpp"

#include "gpu/runtime/host/parallel.hpp"
#include "gpu/runtime/host/vectorised.hpp"

namespace pointserve::gpu::host {
namespace {

constexpr uint32_t kBlock = 256;

// Each coordinate gets an array of its own, so that the arithmetic is vectorised.
POINTSERVE_VECTORISED bool move_block(const Rows rows, uint32_t begin, uint32_t count,
                                      const AffineMap map, std::byte* output) {
  const std::byte* from = rows.row(begin);
  std::byte* to = output + size_t{begin} * rows.stride;
  float axes[3][kBlock];
  for (size_t i = 0; i < count; ++i) {
    for (uint32_t a = 0; a < 3; ++a)
      memcpy(&axes[a][i], from + i * rows.stride + rows.offsets[a], sizeof(float));
  }
  uint32_t non_finite = 0;
  for (size_t i = 0; i < count; ++i) {
    const Vec3f moved = (map * Vec3d{axes[0][i], axes[1][i], axes[2][i]}).as<float>();
    for (uint32_t a = 0; a < 3; ++a) {
      axes[a][i] = moved[a];
      non_finite |= std::isfinite(moved[a]) ? 0 : 1;
    }
  }
  memcpy(to, from, size_t{count} * rows.stride);
  for (size_t i = 0; i < count; ++i) {
    for (uint32_t a = 0; a < 3; ++a)
      memcpy(to + i * rows.stride + rows.offsets[a], &axes[a][i], sizeof(float));
  }
  return non_finite == 0;
}

}  // namespace

bool move_all(const Rows& rows, uint32_t count, const MoveRule& rule, std::byte* output) {
  std::atomic<bool> finite = true;
  parallel_ranges(count, 16 * kBlock, [&](uint32_t begin, uint32_t end) {
    for (; begin < end && finite; begin += kBlock) {
      if (!move_block(rows, begin, lesser(kBlock, end - begin), rule.map, output)) finite = false;
    }
  });
  return finite;
}

}  // namespace pointserve::gpu::host
