#include "gpu/search/nearest.hpp"

#include "gpu/search/hilbert.hpp"
#include "gpu/search/query.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

TEST(HilbertTest, VisitsEveryCellOnceAndNeverJumps) {
  constexpr uint32_t kBits = 4;
  std::map<uint64_t, Vec3d> path;
  for (uint32_t i = 0; i < 1U << (3 * kBits); ++i) {
    const Vec3<uint32_t> cell{i % 16, i / 16 % 16, i / 256};
    path[hilbert_index(cell, kBits)] = cell.as<double>();
  }
  ASSERT_EQ(path.size(), 4096);
  for (uint64_t i = 1; i < path.size(); ++i) ASSERT_EQ(norm(path.at(i) - path.at(i - 1)), 1);
}

std::vector<uint32_t> brute_force(const std::vector<Vec3d>& points, Vec3f query, uint32_t k,
                                  float reach) {
  std::vector<std::pair<float, uint32_t>> all;
  for (uint32_t i = 0; i < points.size(); ++i) {
    const float distance = squared_norm(points[i].as<float>() - query);
    if (distance <= reach) all.emplace_back(distance, i);
  }
  const size_t found = std::min<size_t>(k, all.size());
  std::ranges::partial_sort(all, all.begin() + static_cast<std::ptrdiff_t>(found));
  std::vector<uint32_t> nearest(k, kNoIndex);
  for (size_t j = 0; j < found; ++j) nearest[j] = all[j].second;
  return nearest;
}

class NearestTest : public EngineTest {
 protected:
  void expect_exact(const std::vector<Vec3d>& points, uint32_t k, float reach = kInfinity) {
    std::vector<Point> queries{{}, {{1e4, -1e4, 3}}};
    for (const Vec3d& point : clumpy_points(random_, 40)) queries.push_back({point.as<float>()});
    for (size_t i = 0; i < 60 && !points.empty(); ++i) {
      queries.push_back({points[random_() % points.size()].as<float>()});
    }
    next_request();
    Cloud cloud = upload(cloud_of(points));
    const Count count(queries.size());
    const Queries on_device{upload(queries), count};
    auto* storage = executor().allocate<std::byte>(point_tree_bytes(cloud.size.capacity()));
    const NearestSearch search{build_point_tree(executor(), cloud, storage), on_device, k, reach,
                               executor().allocate<uint32_t>(queries.size() * k)};
    find_nearest(executor(), search);
    const std::vector<uint32_t> found = download(search.indices, count, k);
    for (size_t q = 0; q < queries.size(); ++q) {
      ASSERT_THAT(brute_force(points, queries[q], k, reach),
                  testing::ElementsAreArray(&found[q * k], k))
          << "query " << q << " among " << points.size() << " points, k " << k;
    }
  }

  std::mt19937 random_{1};
};
INSTANTIATE_ON_EVERY_EXECUTOR(NearestTest);

TEST_P(NearestTest, EqualsBruteForceAtEveryHeightOfTree) {
  for (const size_t size : {0, 1, 5, 32, 33, 1024, 1025, 40000}) {
    const std::vector<Vec3d> points = clumpy_points(random_, size);
    for (const uint32_t k : {1, 7, 32, 75}) expect_exact(points, k);
    expect_exact(points, 1, 0.25F);
    expect_exact(points, 20, 0.25F);
  }
}

TEST_P(NearestTest, TiesGoToTheLowerIndex) {
  std::vector<Vec3d> points(3000);  // A heap of no-returns, and a lattice.
  for (int i = 0; i < 3000; ++i)
    points.push_back(Vec3<int>{i % 15, i / 15 % 15, i / 225}.as<double>());
  std::ranges::shuffle(points, random_);
  expect_exact(points, 1);
  expect_exact(points, 20);
  expect_exact(points, 100);
}

TEST_P(NearestTest, StrayPointsAreFoundAndSpoilNothing) {
  std::vector<Vec3d> points = clumpy_points(random_, 2000);
  points.insert(points.end(), {{1e30, 0, 0}, {9e3, -1e4, 0}, {-3e38, 3e38, 0}});
  expect_exact(points, 10);
  expect_exact({{1e30, 0, 0}, {0, 0, 0}, {-1e30, 0, 0}}, 4);
}

// A poor order leaves every answer right, and makes the search quadratic.
TEST_P(NearestTest, TheCurveKeepsNearPointsTogetherWhateverElseIsThere) {
  std::uniform_real_distribution<double> draw(0, 50);
  const Vec3d utm{494000, 4877000, 0};
  for (const Vec3d elsewhere : {utm + Vec3d{20000, 0, 0}, Vec3d{}}) {
    std::vector<Vec3d> points(20000);
    for (size_t i = 0; i < points.size(); ++i) {
      const Vec3d offset{draw(random_), draw(random_), 0};
      points[i] = i % 10 != 0            ? utm + offset
                  : elsewhere == Vec3d{} ? elsewhere
                                         : elsewhere + offset;
    }
    next_request();
    const PointTree tree = build_point_tree(executor(), upload(cloud_of(points, float64_layout())));
    const std::vector<uint32_t> order = download(tree.order, Count(points.size()));
    size_t jumps = 0;  // The points are about 0.4 apart.
    for (size_t i = 1; i < order.size(); ++i)
      jumps += norm(points[order[i]] - points[order[i - 1]]) > 3 ? 1 : 0;
    EXPECT_LT(jumps, points.size() / 20);
  }
}

class QueryTest : public EngineTest {
 protected:
  void expect_exact(const std::vector<Vec3d>& points, const std::vector<Vec3d>& queries,
                    const QueryOptions& options) {
    next_request();
    const Cloud cloud = upload(cloud_of(points));
    Query query(executor(), build_point_tree(executor(), cloud), {}, upload(cloud_of(queries)),
                options);
    do executor().finish();
    while (query.rerun_if_needed(executor()));
    const QueryAnswer& answer = query.answer();
    const std::vector<uint32_t> offsets = download(answer.offsets, answer.offset_count);
    const std::vector<uint32_t> indices = download(answer.indices, answer.pairs);
    const std::vector<float> distances = download(answer.distances, answer.pairs);
    ASSERT_EQ(offsets.size(), queries.size() + 1);
    ASSERT_EQ(offsets.back(), indices.size());

    const auto reach =
        static_cast<float>(options.radius ? *options.radius * *options.radius : INFINITY);
    for (size_t q = 0; q < queries.size(); q += 1 + queries.size() / 100) {
      std::vector<uint32_t> expected = brute_force(
          points, queries[q].as<float>(), options.neighbors.value_or(points.size()), reach);
      std::erase(expected, kNoIndex);
      ASSERT_TRUE(std::ranges::equal(
          expected, std::span(indices).subspan(offsets[q], offsets[q + 1] - offsets[q])))
          << "query " << q;
      for (uint32_t pair = offsets[q]; pair < offsets[q + 1]; ++pair) {
        ASSERT_FLOAT_EQ(distances[pair],
                        norm(points[indices[pair]].as<float>() - queries[q].as<float>()));
      }
    }
  }
};
INSTANTIATE_ON_EVERY_EXECUTOR(QueryTest);

TEST_P(QueryTest, EqualsBruteForce) {
  std::mt19937 random(1);
  for (const size_t size : {0, 3, 1100}) {
    std::vector<Vec3d> points = clumpy_points(random, size);
    std::vector<Vec3d> queries = points;
    for (size_t i = 0; i < size; i += 5) points[i].y = NAN;
    if (size > 0) queries[0].x = NAN;
    for (const QueryOptions& options : {QueryOptions{1}, {8}, {40, 0.5}, {{}, 0.5}, {{}, 0.0}}) {
      expect_exact(points, queries, options);
    }
  }
  expect_exact({}, {{1, 2, 3}}, {4});
}

TEST_P(QueryTest, ARadiusIsNeverTruncated) {
  const std::vector<Vec3d> heap(1100);
  expect_exact(heap, heap, {.radius = 1});
}

TEST_P(QueryTest, RefusesWhatItCannotAnswer) {
  EXPECT_REFUSED(expect_exact({}, {}, {}), "give neighbors, radius or both");
  EXPECT_REFUSED(expect_exact({}, {}, {0}), "neighbors is 0");
  EXPECT_REFUSED(expect_exact({}, {}, {.radius = -1}), "radius is -1");
  const std::vector<Vec3d> heap(200000);
  EXPECT_THROW(expect_exact(heap, heap, {.radius = 1}), LimitExceeded);
}

}  // namespace
}  // namespace pointserve::gpu
