#include "bench/filters/pcl_peer.hpp"

namespace pointserve::peer {

bool has_pcl() {
  return false;
}

std::optional<PclAnswer> run_pcl(const std::vector<gpu::Vec3d>& /*points*/,
                                 const gpu::Step& /*step*/) {
  return std::nullopt;
}

}  // namespace pointserve::peer
