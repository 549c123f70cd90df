#pragma once

#include <filesystem>

#include "gpu/registration/indexed_map.hpp"
#include "server/config.hpp"
#include "server/core/registry.hpp"

namespace pointserve::v1 {
class MapStatus;
}

namespace pointserve::server {

void describe(const std::string& name, const gpu::IndexedMap& map, v1::MapStatus& status);

// The maps being served, each under its file's name without the ending. They count against no
// client and are never evicted. Thread-safe.
class Maps : public Registry<gpu::IndexedMap> {
 public:
  // Loads every map in the directory that `config` names, if any. Throws, naming one that fails.
  Maps(gpu::Device& device, const Config& config);

  // From the directory, in place of any of that name. Slow.
  Shared load(const std::string& name);

 private:
  // The map files that are in the directory now, by name.
  std::multimap<std::string, std::filesystem::path> files() const;
  gpu::IndexedMap index(const std::filesystem::path& file) const;

  gpu::Device& device_;
  const Config& config_;
};

}  // namespace pointserve::server
