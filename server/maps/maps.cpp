#include "server/maps/maps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/io/cloud_file.hpp"
#include "common/io/text.hpp"
#include "pointserve/v1/status.pb.h"
#include "server/frame/convert.hpp"

namespace pointserve::server {
namespace {

// Other clouds' endings, such as .txt and .bin, are also those of notes and poses beside a map.
bool is_map_file(const std::filesystem::path& path) {
  const std::string ending = io::lower_case(path.extension().string());
  return ending == ".pcd" || ending == ".ply" || ending == ".las";
}

}  // namespace

void describe(const std::string& name, const gpu::IndexedMap& map, v1::MapStatus& status) {
  status.set_name(name);
  status.set_points(map.points());
  status.set_device_bytes(map.bytes());
}

Maps::Maps(gpu::Device& device, const Config& config)
    : Registry("map"), device_(device), config_(config) {
  for (const auto& file : files()) load(file.first);
}

Maps::Shared Maps::load(const std::string& name) {
  const auto present = files();
  if (!present.contains(name)) throw not_among(present, "the map directory", name);
  return within(fmt::format("map '{}'", name), [&] {
    if (present.count(name) > 1) throw invalid("two files have that name; remove one");
    require_printable(name);
    auto map = std::make_shared<const gpu::IndexedMap>(index(present.find(name)->second));
    put(name, map);
    return map;
  });
}

std::multimap<std::string, std::filesystem::path> Maps::files() const {
  std::multimap<std::string, std::filesystem::path> found;
  for (const std::filesystem::path& file : entries_of(config_.maps)) {
    if (is_map_file(file)) found.emplace(file.stem(), file);
  }
  return found;
}

// On an executor of its own, so that no lane is held and the working memory is freed afterwards.
gpu::IndexedMap Maps::index(const std::filesystem::path& file) const {
  const v1::PointCloud cloud = blaming_the_file([&] { return io::read_cloud(file); });
  gpu::Reserve memory(device_, gpu::Memory::kDevice, config_.reserve_memory.value,
                      config_.reserve_memory.flag);
  gpu::Reserve staging(device_, gpu::Memory::kStaging, config_.reserve_staging.value,
                       config_.reserve_staging.flag);
  const auto executor = device_.make_executor({kMebibyte, kMebibyte, memory, staging});
  executor->begin(gpu::Priority::kLow);
  const auto bytes = std::as_bytes(std::span(cloud.buffer().data()));
  const std::span<std::byte> staged = executor->stage(bytes.size());
  std::ranges::copy(bytes, staged.begin());
  return {device_, *executor, gpu::upload_cloud(*executor, shape_of(cloud), staged),
          config_.map_leaf};
}

}  // namespace pointserve::server
