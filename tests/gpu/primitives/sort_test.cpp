#include "gpu/primitives/sort.hpp"

#include <numeric>

#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

ON_EVERY_EXECUTOR(SortTest);

TEST_P(SortTest, EqualsAStableSortAtAnyWidthAndCount) {
  std::mt19937_64 random(1);
  for (const uint32_t count : {0, 1, 31, 2048, 2049, 70001, 600000}) {
    for (const uint32_t bits : {0, 1, 9, 10, 27, 32, 33, 64}) {
      if (count > 100000 && bits != 27) continue;
      next_request();
      // The count is a device value below the capacity, as after a filter.
      const uint32_t capacity = count + count / 3;
      std::vector<uint64_t> keys(count);
      std::vector<uint32_t> planes(2 * size_t{capacity});
      for (uint32_t i = 0; i < count; ++i) {
        keys[i] = i > 0 && i % 3 == 0 ? keys[random() % i]
                  : bits == 0         ? 0
                                      : random() >> (64 - bits);
        planes[i] = static_cast<uint32_t>(keys[i]);
        planes[capacity + i] = keys[i] >> 32;
      }
      std::vector<uint32_t> expected(count);
      std::iota(expected.begin(), expected.end(), 0);
      std::ranges::stable_sort(expected, {}, [&](uint32_t i) { return keys[i]; });

      const Count on_device(executor().variable(count), capacity);
      const SortKeys sort_keys{const_cast<uint32_t*>(upload(planes)), capacity,
                               executor().variable(bits)};
      EXPECT_TRUE(download(sorted_order(executor(), on_device, sort_keys), on_device) == expected)
          << count << " keys of " << bits << " bits";
    }
  }
}

}  // namespace
}  // namespace pointserve::gpu
