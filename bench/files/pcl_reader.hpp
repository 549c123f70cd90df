#pragma once

#include <cstddef>
#include <filesystem>

namespace pointserve::bench {

// Reads a .pcd, a .ply, or a .csv of x, y, z and intensity with no header, into a PCLPointCloud2.
// Returns its number of points.
size_t read_with_pcl(const std::filesystem::path& file);

}  // namespace pointserve::bench
