#pragma once

#include "gpu/cloud/subset.hpp"
#include "gpu/search/point_tree.hpp"

namespace pointserve::gpu {

// What a step that searches its own cloud starts from: its output's memory, and a tree that lasts
// as long as this does. The output remembers the tree's order for the next such step.
class IndexedStep {
 public:
  IndexedStep(Executor& executor, const Cloud& cloud, const Layout& output_layout)
      : ranks_(executor.allocate<uint32_t>(cloud.size.capacity())),
        output_(executor, ranked(cloud), output_layout),
        scratch_(executor),
        tree_(build_point_tree(executor, cloud, ranks_)) {}

  const Subset& output() const { return output_; }
  const PointTree& tree() const { return tree_; }

 private:
  Cloud ranked(Cloud cloud) const {
    cloud.lineage.curve_rank = ranks_;
    return cloud;
  }

  uint32_t* ranks_;
  Subset output_;
  Scratch scratch_;
  PointTree tree_;
};

}  // namespace pointserve::gpu
