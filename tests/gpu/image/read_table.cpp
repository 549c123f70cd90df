#include "tests/gpu/image/read_table.hpp"

#include "gpu/primitives/for_each.hpp"

namespace pointserve::gpu {
namespace {

struct ReadWord {
  LookupTable::View table;
  uint32_t* out;

  POINTSERVE_HD void operator()(uint32_t i) const {
    out[2 * i] = table[i];
    out[2 * i + 1] = table.fetch(i);
  }
};

}  // namespace

const uint32_t* read_both_ways(Executor& executor, const LookupTable& table, Count words) {
  auto* out = executor.allocate<uint32_t>(words.times(2).capacity());
  for_each(executor, words, ReadWord{table.view(), out});
  return out;
}

}  // namespace pointserve::gpu
