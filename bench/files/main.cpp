// file-bench [POINTS [SCAN [FORMAT]]]
// Times reading each format beside PCL, from the page cache. The points are copies of SCAN's x, y,
// z and intensity, or of a simulated scan's.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <functional>

#include "bench/files/pcl_reader.hpp"
#include "client/sim/lidar.hpp"
#include "common/io/bin.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/columns.hpp"
#include "common/io/file.hpp"
#include "common/io/scalar.hpp"
#include "common/io/text_rows.hpp"
#include "common/temporary_folder.hpp"
#include "tests/common/io/examples.hpp"

namespace pointserve::bench {
namespace {

namespace fs = std::filesystem;

v1::PointCloud repeated(const v1::PointCloud& scan, size_t points) {
  v1::PointCloud cloud = io::pack(scan, io::columns_of(scan, io::kitti_columns()));
  std::string& data = *cloud.mutable_buffer()->mutable_data();
  if (data.empty() || cloud.point_step() != 16) io::fail("SCAN needs points of four float32");
  while (data.size() < points * cloud.point_step()) data += data;
  data.resize(points * cloud.point_step());
  io::set_size(cloud, points);
  return cloud;
}

std::string as_las(const v1::PointCloud& cloud) {
  const io::CloudView view(cloud);
  test::Las las;
  las.records.resize(view.size() * las.record_bytes);
  for (size_t i = 0; i < view.size(); ++i) {
    const io::Position position = view.position(i);
    for (size_t axis = 0; axis < 3; ++axis) {
      io::store(static_cast<int32_t>(std::lround(position[axis] * 100)),
                &las.records[i * las.record_bytes + 4 * axis]);
    }
  }
  return las.file();
}

struct Times {
  double wall_ms = INFINITY;
  double cpu_ms = INFINITY;
};

// The best of five runs, or of as many as start within two seconds of CPU time.
Times best_times(const std::function<size_t()>& read, size_t points) {
  Times best;
  const std::clock_t first = std::clock();
  for (int run = 0; run < 5 && std::clock() - first < 2 * CLOCKS_PER_SEC; ++run) {
    const auto wall_start = std::chrono::steady_clock::now();
    const std::clock_t cpu_start = std::clock();
    if (read() != points) io::fail("a reader did not find the {} points", points);
    const std::chrono::duration<double, std::milli> wall =
        std::chrono::steady_clock::now() - wall_start;
    best = {std::min(best.wall_ms, wall.count()),
            std::min(best.cpu_ms,
                     1e3 * static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC)};
  }
  return best;
}

struct Case {
  std::string name;
  bool pcl_reads_it;
  io::Encoding encoding = io::Encoding::kBinary;
};

void write(const fs::path& file, const v1::PointCloud& cloud, io::Encoding encoding) {
  if (file.extension() == ".las") return io::write_file(file, as_las(cloud));
  // PCL takes no header.
  if (file.extension() == ".csv") return io::write_file(file, io::format_rows(cloud, ','));
  io::write_cloud(file, cloud, {encoding});
}

void run(const v1::PointCloud& cloud, std::string_view only) {
  const std::vector<Case> cases{{"binary.pcd", true},
                                {"compressed.pcd", true, io::Encoding::kCompressed},
                                {"ascii.pcd", true, io::Encoding::kAscii},
                                {"binary.ply", true},
                                {"ascii.ply", true, io::Encoding::kAscii},
                                {"text.csv", true},
                                {"format0.las", false},
                                {"plain.npy", false},
                                {"kitti.bin", false}};
  const size_t points = io::point_count(cloud);
  fmt::print("| File | MB | Wall ms | PCL's | CPU ms | PCL's |\n|---|---|---|---|---|---|\n");
  for (const Case& each : cases) {
    if (each.name.find(only) == std::string::npos) continue;
    const TemporaryFolder folder;
    const fs::path file = folder.path() / each.name;
    write(file, cloud, each.encoding);
    const Times ours = best_times([&] { return io::point_count(io::read_cloud(file)); }, points);
    const Times pcl =
        each.pcl_reads_it ? best_times([&] { return read_with_pcl(file); }, points) : Times{};
    const auto cell = [](double ms) { return std::isinf(ms) ? "" : fmt::format("{:.0f}", ms); };
    fmt::print("| {} | {} | {} | {} | {} | {} |\n", each.name, fs::file_size(file) / 1'000'000,
               cell(ours.wall_ms), cell(pcl.wall_ms), cell(ours.cpu_ms), cell(pcl.cpu_ms));
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace pointserve::bench

int main(int argc, char** argv) try {
  using namespace pointserve;
  const size_t points = argc > 1 ? std::stoul(argv[1]) : 10'000'000;
  const v1::PointCloud scan = argc > 2 ? io::read_cloud(argv[2]) : sim::scan(sim::street());
  bench::run(bench::repeated(scan, points), argc > 3 ? argv[3] : "");
} catch (const std::exception& error) {
  std::fprintf(stderr, "file-bench: %s\n", error.what());
  return 1;
}
