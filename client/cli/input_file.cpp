#include "client/cli/input_file.hpp"

#include <algorithm>
#include <map>

#include "client/cli/frame_order.hpp"
#include "client/cli/output_file.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"
#include "common/io/image_file.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

v1::PointCloud read_depth(const std::filesystem::path& file, const GlobalOptions& options) {
  v1::Image image = io::read_image(file);
  if (image.encoding() != v1::IMAGE_ENCODING_MONO16) {
    io::fail("{} is no depth image, which would be 16-bit grey", file.string());
  }
  if (options.intrinsics.empty()) {
    io::fail("{} is a depth image, so give --intrinsics FX,FY,CX,CY", file.string());
  }
  v1::PointCloud cloud;
  cloud.set_width(image.width());
  cloud.set_height(image.height());
  *cloud.mutable_buffer() = std::move(*image.mutable_buffer());
  v1::DepthCamera& camera = *cloud.mutable_depth();
  camera.set_type(v1::SCALAR_TYPE_UINT16);
  camera.set_fx(options.intrinsics.at(0));
  camera.set_fy(options.intrinsics.at(1));
  camera.set_cx(options.intrinsics.at(2));
  camera.set_cy(options.intrinsics.at(3));
  camera.set_scale(options.depth_scale);
  return cloud;
}

struct Files {
  std::vector<std::string> numbered;
  std::vector<std::string> others;
};

std::vector<std::string> frames_in(const std::filesystem::path& folder) {
  std::map<std::string, Files> by_ending;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const bool hidden = entry.path().filename().string().starts_with('.');
    if (!entry.is_regular_file() || hidden) continue;
    Files& files = by_ending[io::lower_case(entry.path().extension().string())];
    (is_numbered(entry.path()) ? files.numbered : files.others).push_back(entry.path());
  }
  if (by_ending.empty()) io::fail("the folder {} has no files", folder.string());
  const auto rank = [](const auto& group) {
    const auto& [ending, files] = group;
    const bool readable = ending == ".png" || io::has_cloud_ending(ending);
    // Data sets keep poses and labels beside their frames, and there may be more of those.
    const bool is_text = ending == ".txt";
    const bool is_sequence = !is_text && files.numbered.size() > 1;
    return std::tuple(readable, is_sequence, files.numbered.size() + files.others.size(), !is_text);
  };
  auto& [frames, others] = std::ranges::max_element(by_ending, {}, rank)->second;
  // Among numbered scans, a map.pcd or poses.txt is no frame.
  if (frames.size() > others.size()) {
    for (const std::string& file : others) {
      warn(file, "passed over, as it has no number among numbered files");
    }
  } else {
    frames.insert(frames.end(), others.begin(), others.end());
  }
  return in_frame_order(frames);
}

}  // namespace

io::CloudFile read_cloud_input(const std::filesystem::path& file, const GlobalOptions& options) {
  io::CloudFile result = io::read_cloud_file(file, options.columns);
  if (result.names_its_fields && !options.columns.empty()) {
    warn(file, "--columns is ignored, as the file names its own fields");
  }
  return result;
}

io::CloudFile read_input_file(const std::filesystem::path& file, const GlobalOptions& options) {
  if (io::lower_case(file.extension().string()) == ".png") return {read_depth(file, options)};
  return read_cloud_input(file, options);
}

v1::PointCloud read_input(const std::filesystem::path& file, const GlobalOptions& options) {
  return read_input_file(file, options).cloud;
}

std::vector<std::string> with_folders_opened(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const auto more = std::filesystem::is_directory(path) ? frames_in(path) : std::vector{path};
    files.insert(files.end(), more.begin(), more.end());
  }
  return files;
}

void require_files(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (!std::filesystem::exists(path)) io::fail("there is no file {}", path);
  }
}

}  // namespace pointserve::cli
