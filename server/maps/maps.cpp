#include "server/maps/maps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/io/cloud_file.hpp"
#include "pointserve/v1/status.pb.h"
#include "server/core/text.hpp"
#include "server/frame/convert.hpp"

namespace pointserve::server {
namespace {

template <class ByName>
std::string names_in(const ByName& all) {
  std::string names;
  for (const auto& entry : all) names += (names.empty() ? "" : ", ") + entry.first;
  return names.empty() ? "none" : names;
}

v1::PointCloud read_map(const std::filesystem::path& file) {
  try {
    return io::read_cloud(file);
  } catch (const std::runtime_error& error) {
    throw invalid(error.what());
  }
}

}  // namespace

void describe(const std::string& name, const gpu::IndexedMap& map, v1::MapStatus& status) {
  status.set_name(name);
  status.set_points(map.points());
  status.set_device_bytes(map.bytes());
}

Maps::Maps(gpu::Device& device, const Config& config) : device_(device), config_(config) {
  for (const auto& file : files()) load(file.first);
}

std::shared_ptr<const gpu::IndexedMap> Maps::find(const std::string& name) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = maps_.find(name); found != maps_.end()) return found->second;
  throw Error(Code::kNotFound, fmt::format("there is no map '{}'; from --maps, the server has {}",
                                           printable(name, 256), names_in(maps_)));
}

Maps::ByName Maps::all() const {
  const std::scoped_lock lock(mutex_);
  return maps_;
}

std::shared_ptr<const gpu::IndexedMap> Maps::load(const std::string& name) {
  return within(fmt::format("map '{}'", printable(name, 256)), [&] {
    const auto present = files();
    if (!present.contains(name)) {
      throw Error(Code::kNotFound, "it has no file under --maps, which has " + names_in(present));
    }
    if (present.count(name) > 1) throw invalid("two files have that name; remove one");
    if (printable(name, name.size()) != name) throw invalid("name its file in printable UTF-8");
    auto map = std::make_shared<const gpu::IndexedMap>(index(present.find(name)->second));
    const std::scoped_lock lock(mutex_);
    return maps_[name] = std::move(map);
  });
}

void Maps::unload(const std::string& name) {
  const auto last = find(name);  // Freeing device memory is slow, so it happens outside the lock.
  const std::scoped_lock lock(mutex_);
  maps_.erase(name);
}

std::multimap<std::string, std::filesystem::path> Maps::files() const {
  std::multimap<std::string, std::filesystem::path> found;
  if (config_.maps.empty()) return found;
  if (!std::filesystem::is_directory(config_.maps)) {
    throw invalid(fmt::format("--maps: {} is not a directory", config_.maps.string()));
  }
  for (const auto& entry : std::filesystem::directory_iterator(config_.maps)) {
    const std::filesystem::path& path = entry.path();
    const bool is_cloud =
        path.extension() == ".pcd" || path.extension() == ".ply" || path.extension() == ".las";
    if (is_cloud && !path.filename().string().starts_with('.')) found.emplace(path.stem(), path);
  }
  return found;
}

// On an executor of its own, so that no lane is held and the working memory is freed afterwards.
gpu::IndexedMap Maps::index(const std::filesystem::path& file) const {
  const v1::PointCloud cloud = read_map(file);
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
