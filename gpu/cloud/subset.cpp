#include "gpu/cloud/subset.hpp"

namespace pointserve::gpu {

Subset::Subset(Executor& executor, const Cloud& input, const Layout& layout) : cloud_(input) {
  const size_t capacity = input.size.capacity();
  const size_t bytes = capacity * layout.stride();
  const auto tag = [&](const uint32_t* from, bool tracked) {
    return PointCopier::Tag{from, tracked ? executor.allocate<uint32_t>(capacity) : nullptr};
  };
  const Lineage& lineage = input.lineage;
  copier_ = {
      input.rows(),
      bytes <= lineage.spare.size() ? lineage.spare.data() : executor.allocate<std::byte>(bytes),
      layout.stride(), tag(lineage.input_index, lineage.tracks_input_index),
      tag(lineage.curve_rank, lineage.curve_rank != nullptr)};

  cloud_.layout = layout;
  cloud_.data = copier_.output;
  cloud_.lineage = {lineage.tracks_input_index, copier_.input_index.to, copier_.curve_rank.to};
  cloud_.time.sources = input.whole_scans();
  cloud_.finite = true;  // No step keeps a point that is not.
}

Cloud Subset::cloud(Count size) const {
  Cloud cloud = cloud_;
  cloud.size = size;
  return cloud;
}

}  // namespace pointserve::gpu
