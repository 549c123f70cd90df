#pragma once

#include <optional>

#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

// SearchRequest in search.proto.
struct QueryOptions {
  std::optional<uint32_t> neighbors;
  std::optional<double> radius;
};

struct QueryAnswer {
  Count offset_count;  // One more than the queries.
  const uint32_t* offsets;
  Count pairs;
  const uint32_t* indices;
  const float* distances;
};

// The neighbours of a cloud of queries:
//
//   Query query(executor, tree, local_origin, queries, options);
//   do { copy_out() the answer(); executor.finish(); } while (query.rerun_if_needed(executor));
class Query {
 public:
  static constexpr uint32_t kMaxPairs = 1U << 27;

  // `local_origin` is that of the cloud that the tree indexes.
  Query(Executor& executor, const PointTree& tree, Vec3d local_origin, const Cloud& queries,
        const QueryOptions& options);

  const QueryAnswer& answer() const { return answer_; }

  // After finish(). If a radius held more pairs than there was room for, lists them again and
  // returns true. Throws LimitExceeded beyond kMaxPairs.
  bool rerun_if_needed(Executor& executor);

  struct Totals {
    uint32_t pairs;
    uint32_t offsets;
  };

 private:
  void find_k_nearest(Executor& executor, uint32_t k);
  void count_within_radius(Executor& executor);
  void list_within_radius(Executor& executor, uint32_t room);
  void add_up(Executor& executor, const uint32_t* counts);

  PointTree tree_;
  Point* points_;
  Count count_;
  float reach_;
  Totals* totals_;
  QueryAnswer answer_{};
};

}  // namespace pointserve::gpu
