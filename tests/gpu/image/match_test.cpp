#include <bit>
#include <bitset>

#include "tests/gpu/image/image_test.hpp"

namespace pointserve::gpu {
namespace {

class Matching : public ImageTest {};
INSTANTIATE_ON_EVERY_EXECUTOR(Matching);

// Distances and indices, from the nearest on.
std::vector<std::pair<uint32_t, uint32_t>> ranked(const Descriptor& from,
                                                  const std::vector<Descriptor>& others) {
  using Bits = std::bitset<kDescriptorBits>;
  std::vector<std::pair<uint32_t, uint32_t>> ranks;
  ranks.reserve(others.size());
  for (const Descriptor& other : others) {
    ranks.emplace_back((std::bit_cast<Bits>(from) ^ std::bit_cast<Bits>(other)).count(),
                       ranks.size());
  }
  std::ranges::sort(ranks);
  return ranks;
}

std::vector<Match> plain_match(const std::vector<Descriptor>& query,
                               const std::vector<Descriptor>& train, const MatchOptions& options) {
  std::vector<Match> pairs;
  for (uint32_t q = 0; q < query.size() && !train.empty(); ++q) {
    const auto ranks = ranked(query[q], train);
    const auto [distance, t] = ranks[0];
    if (options.ratio && ranks.size() > 1 && distance >= *options.ratio * ranks[1].first) continue;
    if (options.cross_check && ranked(train[t], query)[0].second != q) continue;
    pairs.push_back({q, t, distance});
  }
  return pairs;
}

TEST_P(Matching, EqualsAPlainSearch) {
  std::mt19937 random(1);
  for (const auto& [queries, trains] :
       {std::pair{0, 5}, {5, 0}, {1, 1}, {17, 2}, {3, 1500}, {100, 513}, {600, 40}}) {
    const std::vector<Descriptor> query = random_descriptors(queries, random);
    const std::vector<Descriptor> train = random_descriptors(trains, random);
    for (const MatchOptions& options : {MatchOptions{true}, {false}, {true, 0.8}, {false, 1.0}}) {
      EXPECT_EQ(matches(query, train, options), plain_match(query, train, options));
    }
  }
}

TEST_P(Matching, TakesManyQueries) {
  std::mt19937 random(2);
  const std::vector<Descriptor> query = random_descriptors(10'000, random);
  const std::vector<Descriptor> train = random_descriptors(9, random);
  EXPECT_EQ(matches(query, train, {false}), plain_match(query, train, {false}));
}

TEST_P(Matching, OppositesAre256Apart) {
  const Descriptor ones{{~uint64_t{0}, ~uint64_t{0}, ~uint64_t{0}, ~uint64_t{0}}};
  EXPECT_THAT(matches({Descriptor{}}, {ones}, {}), testing::ElementsAre(Match{0, 0, 256}));
}

TEST_P(Matching, RefusesABadRatioAndTooMuchWork) {
  for (const double ratio : {0.0, 1.5, double{NAN}}) {
    EXPECT_REFUSED(matches({}, {}, {.ratio = ratio}), "ratio");
  }
  const Descriptors many{nullptr, Count(1'000'000)};
  EXPECT_THROW(match(executor(), many, many, {}), LimitExceeded);
}

}  // namespace
}  // namespace pointserve::gpu
