#include "gpu/search/query.hpp"

#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/prefix_sum.hpp"
#include "gpu/primitives/reduce.hpp"
#include "gpu/primitives/sort.hpp"
#include "gpu/primitives/sums.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/search/nearest.hpp"

namespace pointserve::gpu {
namespace {

struct LoadQuery {
  Rows rows;
  Vec3d shift;
  Point* points;

  POINTSERVE_HD void operator()(uint32_t i) const {
    points[i] = {(rows.stored(i) + shift).as<float>()};
  }
};

struct CountFound {
  const uint32_t* indices;
  uint32_t k;
  uint32_t* counts;

  POINTSERVE_HD void operator()(uint32_t query) const {
    uint32_t found = k;
    while (found > 0 && indices[size_t{query} * k + found - 1] == kNoIndex) --found;
    counts[query] = found;
  }
};

// In float64, as a hopeless search's counts overflow 32 bits.
struct CountPairs {
  using Value = Sums<1>;

  Count queries;
  const uint32_t* counts;
  Query::Totals* totals;

  POINTSERVE_HD void add(Value& pairs, uint32_t query) const { pairs.at[0] += counts[query]; }
  POINTSERVE_HD void finish(const Value& pairs) const {
    *totals = {static_cast<uint32_t>(lesser(pairs.at[0], Query::kMaxPairs + 1.0)),
               queries.get() + 1};
  }
};

// With too many pairs, no query gets any.
struct WriteOffsets {
  const uint32_t* counts;
  const Query::Totals* totals;
  uint32_t* offsets;

  POINTSERVE_HD uint32_t size(uint32_t query) const {
    return totals->pairs <= Query::kMaxPairs ? counts[query] : 0;
  }
  POINTSERVE_HD void emit(uint32_t query, uint32_t before) const { offsets[query] = before; }
  POINTSERVE_HD void finish(uint32_t pairs) const { offsets[totals->offsets - 1] = pairs; }
};

struct PackNearest {
  NearestSearch search;
  const uint32_t* offsets;
  uint32_t* indices;
  float* distances;

  POINTSERVE_HD void operator()(uint32_t item) const {
    const uint32_t query = item / search.k;
    const uint32_t index = search.indices[item];
    if (index == kNoIndex) return;
    const uint32_t at = offsets[query] + item % search.k;
    indices[at] = index;
    distances[at] = norm(Point(search.tree.points[index]) - search.queries[query]);
  }
};

// One sort by query, distance and index costs the same however unevenly the pairs are shared.
struct WritePairKey {
  static constexpr uint32_t kDistanceBits = 31;

  RadiusSearch search;
  uint32_t index_bits;
  SortKeys keys;

  POINTSERVE_HD void operator()(uint32_t pair) const {
    const uint32_t query = last_at_most(search.offsets, search.queries.size(), pair);
    const Neighbor neighbor = search.wants(query) ? search.list[pair] : Neighbor{0};
    const uint64_t low = (neighbor.key >> 32) << index_bits | neighbor.index();
    const uint32_t shift = index_bits + kDistanceBits;
    keys.set(pair, low | uint64_t{query} << shift);
    if (keys.words() > 2) keys.word(pair, 2) = uint64_t{query} >> (64 - shift);
  }
};

struct UnpackPair {
  const Neighbor* list;
  const uint32_t* order;
  uint32_t* indices;
  float* distances;

  POINTSERVE_HD void operator()(uint32_t pair) const {
    const Neighbor neighbor = list[order[pair]];
    indices[pair] = neighbor.index();
    distances[pair] = std::sqrt(neighbor.squared_distance());
  }
};

[[noreturn]] void refuse_too_many_pairs() {
  throw LimitExceeded("the search has more than the fixed limit of " +
                      std::to_string(Query::kMaxPairs) +
                      " pairs; ask for fewer neighbors, a smaller radius or fewer queries");
}

}  // namespace

Query::Query(Executor& executor, const PointTree& tree, Vec3d local_origin, const Cloud& queries,
             const QueryOptions& options)
    : tree_(tree),
      points_(executor.allocate<Point>(queries.size.capacity())),
      count_(queries.size),
      reach_(options.radius ? squared_reach(*options.radius) : kInfinity),
      totals_(executor.variable<Totals>()) {
  if (options.radius) require_between("radius", *options.radius, 0, kLongestLength);
  for_each(executor, count_, LoadQuery{queries.rows(), queries.origin - local_origin, points_});
  if (options.neighbors) {
    require_between("neighbors", *options.neighbors, 1, NearestSearch::kMaxNeighbors);
    find_k_nearest(executor, *options.neighbors);
  } else if (options.radius) {
    constexpr size_t kLikelyPairsPerQuery = 32;
    constexpr size_t kLeastRoom = size_t{1} << 20;
    count_within_radius(executor);
    list_within_radius(
        executor,
        lesser<size_t>(greater(count_.capacity() * kLikelyPairsPerQuery, kLeastRoom), kMaxPairs));
  } else {
    throw InvalidArgument("give neighbors, radius or both");
  }
}

bool Query::rerun_if_needed(Executor& executor) {
  const uint32_t needed = executor.read(totals_).pairs;
  if (needed <= answer_.pairs.capacity()) return false;
  if (needed > kMaxPairs) refuse_too_many_pairs();
  list_within_radius(executor, needed);
  return true;
}

void Query::find_k_nearest(Executor& executor, uint32_t k) {
  if (uint64_t{count_.capacity()} * k > kMaxPairs) refuse_too_many_pairs();
  const Count entries = count_.times(k);
  auto* indices = executor.allocate<uint32_t>(entries.capacity());
  auto* distances = executor.allocate<float>(entries.capacity());
  auto* counts = executor.allocate<uint32_t>(count_.capacity());
  const NearestSearch search{
      tree_, {points_, count_}, k, reach_, executor.allocate<uint32_t>(entries.capacity())};
  find_nearest(executor, search);
  for_each(executor, count_, CountFound{search.indices, k, counts});
  add_up(executor, counts);
  for_each(executor, entries, PackNearest{search, answer_.offsets, indices, distances});
  answer_.pairs = Count(&totals_->pairs, entries.capacity());
  answer_.indices = indices;
  answer_.distances = distances;
}

void Query::count_within_radius(Executor& executor) {
  auto* counts = executor.allocate<uint32_t>(count_.capacity());
  find_within(executor, {.tree = tree_,
                         .queries = {points_, count_},
                         .max_squared_distance = reach_,
                         .counts = counts,
                         .room = kMaxPairs,
                         .tally = executor.variable<RadiusSearch::Tally>()});
  add_up(executor, counts);
}

void Query::list_within_radius(Executor& executor, uint32_t room) {
  const Count pairs(&totals_->pairs, room);
  auto* indices = executor.allocate<uint32_t>(room);
  auto* distances = executor.allocate<float>(room);
  const Scratch scratch(executor);
  const RadiusSearch search{.tree = tree_,
                            .queries = {points_, count_},
                            .max_squared_distance = reach_,
                            .offsets = answer_.offsets,
                            .list = executor.allocate<Neighbor>(room),
                            .room = room};
  find_within(executor, search);

  const uint32_t index_bits = bit_width(tree_.capacity);
  const uint32_t bits = index_bits + WritePairKey::kDistanceBits + bit_width(count_.capacity());
  const auto keys = SortKeys::allocate(executor, pairs, executor.variable(bits), bits);
  for_each(executor, pairs, WritePairKey{search, index_bits, keys});
  for_each(executor, pairs,
           UnpackPair{search.list, sorted_order(executor, pairs, keys), indices, distances});
  answer_.pairs = pairs;
  answer_.indices = indices;
  answer_.distances = distances;
}

void Query::add_up(Executor& executor, const uint32_t* counts) {
  answer_.offset_count = Count(&totals_->offsets, size_t{count_.capacity()} + 1);
  auto* offsets = executor.allocate<uint32_t>(answer_.offset_count.capacity());
  reduce(executor, count_, CountPairs{count_, counts, totals_});
  prefix_sum(executor, count_, WriteOffsets{counts, totals_, offsets});
  answer_.offsets = offsets;
}

}  // namespace pointserve::gpu
