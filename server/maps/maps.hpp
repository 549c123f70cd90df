#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "gpu/registration/indexed_map.hpp"
#include "server/config.hpp"

namespace pointserve::v1 {
class MapStatus;
}

namespace pointserve::server {

void describe(const std::string& name, const gpu::IndexedMap& map, v1::MapStatus& status);

// The maps being served, each under its file's name without the ending. They count against no
// client and are never evicted. Thread-safe.
class Maps {
 public:
  using ByName = std::map<std::string, std::shared_ptr<const gpu::IndexedMap>>;

  // Loads every map in the directory that `config` names, if any. Throws, naming one that fails.
  Maps(gpu::Device& device, const Config& config);

  // Throws NOT_FOUND, which lists the maps served.
  std::shared_ptr<const gpu::IndexedMap> find(const std::string& name) const;
  ByName all() const;

  // From the directory, in place of any of that name. Slow.
  std::shared_ptr<const gpu::IndexedMap> load(const std::string& name);
  // Throws as find() does.
  void unload(const std::string& name);

 private:
  // The map files that are in the directory now, by name.
  std::multimap<std::string, std::filesystem::path> files() const;
  gpu::IndexedMap index(const std::filesystem::path& file) const;

  gpu::Device& device_;
  const Config& config_;

  mutable std::mutex mutex_;
  ByName maps_;
};

}  // namespace pointserve::server
