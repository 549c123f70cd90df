#include "common/io/cloud_file.hpp"

#include <algorithm>
#include <array>

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"
#include "common/io/deskew_mark.hpp"
#include "common/io/file.hpp"
#include "common/io/float32.hpp"
#include "common/io/format_table.hpp"
#include "common/io/table_cells.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kReadByPython{".bag", ".db3", ".laz", ".mcap"};

const Format* format_of(const fs::path& path) {
  const std::string name = lower_case(path.filename().string());
  for (const Format& format : cloud_formats()) {
    if (name.ends_with(format.ending)) return &format;
  }
  return nullptr;
}

template <typename Function>
const Format& find(const fs::path& path, Function Format::* function, const char* verb) {
  if (const Format* format = format_of(path); format != nullptr && format->*function)
    return *format;
  std::string endings;
  for (const Format& format : cloud_formats()) {
    if (format.*function) endings += fmt::format(" {}", format.ending);
  }
  fail("cannot {} {}: the name must end in one of:{}", verb, path.string(), endings);
}

const Format& find_writable(const fs::path& path, Encoding encoding) {
  const Format& format = find(path, &Format::serialize, "write");
  if ((encoding == Encoding::kAscii && !format.has(kAsText)) ||
      (encoding == Encoding::kCompressed && !format.has(kAsCompressed))) {
    fail("cannot write {}: {} has no such encoding; leave out --encoding, or write .pcd",
         path.string(), format.ending);
  }
  return format;
}

}  // namespace

CloudFile read_cloud_file(const fs::path& path, const Names& columns) {
  std::error_code left_to_read_file;
  if (std::ranges::count(kReadByPython, lower_case(path.extension().string())) > 0 ||
      fs::exists(path / "metadata.yaml", left_to_read_file)) {
    fail("{} is read by `python -m pointserve convert|filter|infer|odometry`; see docs/python.md",
         path.string());
  }
  if (fs::is_directory(path, left_to_read_file)) {
    fail("{} is a folder; name its files, as in {}", path.string(), (path / "*.pcd").string());
  }
  const Format& format = find(path, &Format::parse, "read");
  std::string bytes = read_file(path);
  return naming(path, [&] {
    CloudFile file = format.parse(std::move(bytes), columns);
    widen_to_api_types(file.cloud);
    drop_time_without_field(file.cloud);
    return file;
  });
}

v1::PointCloud read_cloud(const fs::path& path, const Names& columns) {
  return read_cloud_file(path, columns).cloud;
}

Names parse_columns(std::string_view text) {
  Cells cells;
  split_cells(text, ',', cells);
  const double count = is_count(cells) ? parse_double(cells[0]).value_or(0) : 0;
  if (count >= 3 && count <= kMaxTableColumns) return usual_names(static_cast<size_t>(count));

  Names names(cells.begin(), cells.end());
  const auto times = [&](std::string_view name) {
    return std::ranges::count(names, name, lower_case);
  };
  const auto is_valid = [&](const std::string& name) {
    return name == kSkipped || (!name.empty() && times(lower_case(name)) == 1);
  };
  if (times("x") == 0 || times("y") == 0 || times("z") == 0 || names.size() > kMaxTableColumns ||
      !std::ranges::all_of(names, is_valid)) {
    fail(
        "--columns takes a number from 3 to {}, or different names that include x, y and z, as in "
        "x,y,z,_,time",
        kMaxTableColumns);
  }
  return names;
}

Warnings write_cloud(const fs::path& path, const v1::PointCloud& cloud,
                     const WriteOptions& options) {
  const Format& format = find_writable(path, options.encoding);
  Warnings warnings;
  const auto serialize = [&] {
    if (!options.float32) return format.serialize(cloud, options, warnings);
    return format.serialize(with_float32_geometry(cloud, warnings), options, warnings);
  };
  write_file(path, naming(path, serialize));
  if (cloud.height() > 1 && !format.has(kGrid)) {
    warnings.push_back(fmt::format("the grid of {}x{} points becomes a list; .pcd and .npy keep it",
                                   cloud.width(), cloud.height()));
  }
  if (options.viewpoint != kNoViewpoint && !format.has(kViewpoint)) {
    warnings.emplace_back("the VIEWPOINT is left out; .pcd keeps it");
  }
  if (!format.has(kDeskewMark) && needs_deskew_mark(cloud, options.fields)) {
    warnings.emplace_back(
        "the file cannot say that it is deskewed, as .pcd and .ply do; give odometry --no-deskew");
  }
  return warnings;
}

void require_writable_format(const fs::path& path, const WriteOptions& options) {
  find_writable(path, options.encoding);
}

bool has_cloud_ending(const fs::path& path) {
  return format_of(path) != nullptr;
}

std::string cloud_stem(const fs::path& path) {
  const Format* format = format_of(path);
  if (format == nullptr) return path.stem();
  const std::string name = path.filename();
  return name.substr(0, name.size() - format->ending.size());
}

}  // namespace pointserve::io
