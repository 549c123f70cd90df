#include "bench/files/pcl_reader.hpp"

#include <pcl/io/ascii_io.h>
#include <pcl/io/pcd_io.h>
#include <pcl/io/ply_io.h>

namespace pointserve::bench {

size_t read_with_pcl(const std::filesystem::path& file) {
  pcl::PCLPointCloud2 cloud;
  if (file.extension() == ".pcd") {
    pcl::PCDReader().read(file, cloud);
  } else if (file.extension() == ".ply") {
    pcl::PLYReader().read(file, cloud);
  } else {
    std::vector<pcl::PCLPointField> fields;
    for (const char* name : {"x", "y", "z", "intensity"}) {
      const auto offset = static_cast<pcl::uindex_t>(sizeof(float) * fields.size());
      fields.push_back({name, offset, pcl::PCLPointField::FLOAT32, 1});
    }
    pcl::ASCIIReader reader;
    reader.setInputFields(fields);
    reader.setExtension(".csv");
    static_cast<pcl::FileReader&>(reader).read(file, cloud);
  }
  return size_t{cloud.width} * cloud.height;
}

}  // namespace pointserve::bench
