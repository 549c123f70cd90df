#pragma once

#include "gpu/math/vector.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/count.hpp"

namespace pointserve::gpu {

// A hash table from the cells of a grid to numbers. Which slot a cell gets depends on the order of
// arrival, so nothing else may depend on that.
struct VoxelTable {
  static constexpr uint32_t kSlotsPerCell = 2;
  // Stands for any cell over 2^20 from the origin along an axis. Those are never stored.
  static constexpr uint64_t kNoCell = ~uint64_t{0};

  struct alignas(16) Slot {
    uint64_t cell = kNoCell;
    uint32_t value = kNoIndex;
  };

  Slot* slots;
  Count size;
  float inverse_edge;

  POINTSERVE_HD uint64_t cell_of(Vec3f point) const { return cell_at(point * inverse_edge); }

  // `place` is measured in edges.
  POINTSERVE_HD static uint64_t cell_at(Vec3f place) {
    constexpr float kHalfSpan = 1 << 20;
    const auto inside = [](float along) { return std::abs(along) < kHalfSpan - 2; };
    if (!(inside(place.x) && inside(place.y) && inside(place.z))) return kNoCell;
    const auto number = [](float along) {
      return static_cast<uint64_t>(static_cast<int32_t>(std::floor(along) + kHalfSpan));
    };
    return number(place.x) + step(0, number(place.y), number(place.z));
  }

  // What to add to a cell to reach another.
  POINTSERVE_HD static uint64_t step(uint64_t x, uint64_t y, uint64_t z) {
    return x | y << 21 | z << 42;
  }

  struct Entry {
    uint32_t* value;  // Null for kNoCell.
    bool is_new;      // For exactly one of the callers that bring a cell.
  };

  POINTSERVE_HD Entry enter(uint64_t cell) const {
    if (cell == kNoCell) return {};
    const uint32_t count = size.get();
    for (uint32_t i = home(cell, count);; i = i + 1 < count ? i + 1 : 0) {
      const uint64_t held = atomic_compare_exchange(&slots[i].cell, kNoCell, cell);
      if (held == kNoCell || held == cell) return {&slots[i].value, held == kNoCell};
    }
  }

  // kNoIndex if the cell was never entered.
  POINTSERVE_HD uint32_t find(uint64_t cell) const {
    const uint32_t count = size.get();
    if (count == 0) return kNoIndex;
    for (uint32_t i = home(cell, count);; i = i + 1 < count ? i + 1 : 0) {
      const Slot slot = slots[i];
      if (slot.cell == cell || slot.cell == kNoCell) return slot.value;
    }
  }

 private:
  POINTSERVE_HD static uint32_t home(uint64_t cell, uint32_t count) {
    constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
    const uint64_t mixed = cell * kGolden;
    return (((mixed ^ mixed >> 32) * kGolden >> 32) * count) >> 32;
  }
};

// For for_each() over a table's size.
struct ClearSlot {
  VoxelTable::Slot* slots;

  POINTSERVE_HD void operator()(uint32_t i) const { slots[i] = {}; }
};

}  // namespace pointserve::gpu
