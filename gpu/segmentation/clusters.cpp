#include "gpu/segmentation/clusters.hpp"

#include "gpu/cloud/subset.hpp"
#include "gpu/primitives/for_each.hpp"
#include "gpu/primitives/select.hpp"
#include "gpu/runtime/atomics.hpp"
#include "gpu/runtime/error.hpp"
#include "gpu/segmentation/components.hpp"

namespace pointserve::gpu {
namespace {

constexpr size_t kMostReported = 65536;

// Kept at a component's root cell.
struct Census {
  uint32_t size = 0;
  uint32_t first_point = kNoIndex;
  uint32_t label = kNoIndex;
};

struct Summary {
  uint32_t size;
  Box<float> box;
};

struct Labelling : Components {
  Census* census;
};

struct ClearCensus : Labelling {
  POINTSERVE_HD void operator()(uint32_t cell) const { census[cell] = {}; }
};

struct AddToRoot : Labelling {
  POINTSERVE_HD void operator()(uint32_t cell) const {
    const uint32_t root = sets.root_of(cell);
    add_together(&census[root].size, cells.end(cell) - cells.begin(cell));
    const uint32_t first = cells.order[cells.begin(cell)];
    if (first < recent_value(&census[root].first_point))
      atomic_min(&census[root].first_point, first);
    if (root != cell) boxes[root].merge(boxes[cell].get());
  }
};

// Lists the clusters within the limits, with keys that put the largest, then the earliest, first.
struct ListClusters : Labelling {
  uint32_t min_size;
  uint32_t max_size;
  uint32_t most_points;
  uint32_t* roots;
  SortKeys keys;

  POINTSERVE_HD bool keep(uint32_t cell) const {
    return census[cell].size >= min_size && census[cell].size <= max_size;
  }
  POINTSERVE_HD void emit(uint32_t cell, uint32_t rank) const {
    roots[rank] = cell;
    keys.set(rank, uint64_t{most_points - census[cell].size} << bit_width(most_points) |
                       census[cell].first_point);
  }
};

struct AssignLabel : Labelling {
  const uint32_t* roots;
  const uint32_t* order;
  Summary* summaries;

  POINTSERVE_HD void operator()(uint32_t label) const {
    const uint32_t root = roots[order[label]];
    census[root].label = label;
    if (label < kMostReported) summaries[label] = {census[root].size, boxes[root].get()};
  }
};

struct KeepLabelled : Labelling {
  PointCopier copy;
  uint32_t label_offset;

  POINTSERVE_HD uint32_t label(uint32_t i) const { return census[sets.root_of(cell_of[i])].label; }
  POINTSERVE_HD bool keep(uint32_t i) const { return label(i) != kNoIndex; }
  POINTSERVE_HD void emit(uint32_t i, uint32_t rank) const {
    const uint32_t own = label(i);
    store_bits(copy(i, rank) + label_offset, sizeof(own), own);
  }
};

ClustersReport report_of(uint32_t count, const Summary* summaries, Vec3d local_origin) {
  ClustersReport report{count};
  for (const auto& [size, box] : std::span(summaries, lesser<size_t>(count, kMostReported))) {
    report.largest.push_back(
        {size, {box.min.as<double>() + local_origin, box.max.as<double>() + local_origin}});
  }
  return report;
}

}  // namespace

Filtered apply(Executor& executor, const Cloud& cloud, const Clusters& step) {
  require_length("tolerance", step.tolerance);
  const uint32_t min_size = greater(step.min_size, 1U);
  require_between("max_size", step.max_size, min_size, kNoIndex);
  const uint32_t capacity = cloud.size.capacity();
  const Layout layout = cloud.layout.with({"label"}, ScalarType::kUint32);
  const Subset subset(executor, cloud, layout);
  const size_t reported = lesser<size_t>(capacity, kMostReported);
  auto* summaries = executor.allocate<Summary>(reported);

  const Scratch scratch(executor);
  const Labelling labelling{connected_components(executor, cloud, step.tolerance),
                            executor.allocate<Census>(capacity)};
  const Count cells = labelling.cells.count;
  for_each(executor, cells, ClearCensus{labelling});
  for_each(executor, cells, AddToRoot{labelling});

  const uint32_t bits = 2 * bit_width(capacity);
  const auto keys = SortKeys::allocate(executor, cells, executor.variable(bits), bits);
  auto* roots = executor.allocate<uint32_t>(capacity);
  const Count clusters = select(
      executor, cells, ListClusters{labelling, min_size, step.max_size, capacity, roots, keys});
  for_each(executor, clusters,
           AssignLabel{labelling, roots, sorted_order(executor, clusters, keys), summaries});
  const Count kept =
      select(executor, cloud.size,
             KeepLabelled{labelling, subset.copier(), layout.require("label").offset});

  const std::span<const std::byte> staged =
      executor.download(summaries, clusters.limited_to(reported), sizeof(Summary));
  return {subset.cloud(kept),
          {[all = cloud.size, kept, clusters, staged,
            origin = cloud.local_origin()](const Executor& done) {
            return StepReport{
                .points_in = done.read(all),
                .points_out = done.read(kept),
                .detail = report_of(done.read(clusters),
                                    reinterpret_cast<const Summary*>(staged.data()), origin)};
          }}};
}

}  // namespace pointserve::gpu
