#pragma once

#include <optional>

#include "gpu/image/descriptor.hpp"
#include "gpu/runtime/executor.hpp"

namespace pointserve::gpu {

// The time of a match grows with the product of its sides.
inline constexpr uint32_t kMaxDescriptors = 4'000'000;
inline constexpr uint64_t kMaxDescriptorPairs = 20'000'000'000;

struct MatchOptions {
  // Keep a pair only if its query is also the nearest to its train descriptor.
  bool cross_check = true;
  // Keep a pair only if its distance is below this share of the second nearest's, if there is one.
  std::optional<double> ratio;
};

struct Match {
  uint32_t query;
  uint32_t train;
  uint32_t distance;

  bool operator==(const Match&) const = default;
};

// On the device, ordered by query.
struct Matches {
  const Match* items = nullptr;
  Count count;
};

// Pairs each query with the nearest train descriptor. Ties go to the lower index.
Matches match(Executor& executor, const Descriptors& query, const Descriptors& train,
              const MatchOptions& options);

}  // namespace pointserve::gpu
