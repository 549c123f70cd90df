#include "common/io/cloud_file.hpp"

#include <algorithm>
#include <array>

#include "common/io/bin.hpp"
#include "common/io/file.hpp"
#include "common/io/ply.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

struct Format {
  std::string_view ending;
  v1::PointCloud (*parse)(std::string file);
  std::string (*serialize)(const v1::PointCloud& cloud, Encoding encoding);
};

// The first that matches is taken.
constexpr std::array kFormats{
    Format{".pcd", parse_pcd, serialize_pcd},
    Format{".ply", parse_ply, nullptr},
    Format{".pcd.bin", parse_nuscenes_bin, nullptr},
    Format{".bin", parse_kitti_bin, nullptr},
};

constexpr std::array<std::string_view, 5> kReadByPython{".bag", ".db3", ".las", ".laz", ".mcap"};

template <typename Function>
Function find(const std::filesystem::path& path, Function Format::* function, const char* verb) {
  const std::string name = lower_case(path.filename().string());
  std::string endings;
  for (const Format& format : kFormats) {
    if (format.*function == nullptr) continue;
    if (name.ends_with(format.ending)) return format.*function;
    endings += fmt::format(" {}", format.ending);
  }
  fail("cannot {} {}: the name must end in one of:{}", verb, path.string(), endings);
}

}  // namespace

v1::PointCloud read_cloud(const std::filesystem::path& path) {
  if (std::ranges::count(kReadByPython, lower_case(path.extension().string())) > 0 ||
      std::filesystem::exists(path / "metadata.yaml")) {
    fail("{} is read by `python -m pointserve convert|filter|infer|odometry`; see docs/python.md",
         path.string());
  }
  const auto parse = find(path, &Format::parse, "read");
  std::string file = read_file(path);
  return naming(path, [&] { return parse(std::move(file)); });
}

void write_cloud(const std::filesystem::path& path, const v1::PointCloud& cloud,
                 Encoding encoding) {
  const auto serialize = find(path, &Format::serialize, "write");
  write_file(path, naming(path, [&] { return serialize(cloud, encoding); }));
}

void require_writable_format(const std::filesystem::path& path) {
  find(path, &Format::serialize, "write");
}

}  // namespace pointserve::io
