#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/core/error.hpp"
#include "server/core/text.hpp"

namespace pointserve::server {

// What a server serves by name, of one kind. A request keeps what it found, whatever is loaded or
// unloaded meanwhile. Thread-safe.
//
// Freeing device memory is slow, and every request takes the lock, so nothing is freed under it.
template <class Item>
class Registry {
 public:
  using Shared = std::shared_ptr<const Item>;
  using ByName = std::map<std::string, Shared>;

  // `kind` is "model" or "map"; its plural is the flag that names their directory.
  explicit Registry(const char* kind) : kind_(kind) {}

  // Throws NOT_FOUND, which lists the names served.
  Shared find(const std::string& name) const {
    const std::scoped_lock lock(mutex_);
    if (const auto found = items_.find(name); found != items_.end()) return found->second;
    throw not_among(items_, "the server", name);
  }

  ByName all() const {
    const std::scoped_lock lock(mutex_);
    return items_;
  }

  // Throws as find() does.
  void remove(const std::string& name) {
    const Shared removed = find(name);
    const std::scoped_lock lock(mutex_);
    items_.erase(name);
  }

 protected:
  // In place of any of that name.
  void put(const std::string& name, Shared item) {
    const std::scoped_lock lock(mutex_);
    items_[name].swap(item);
  }

  // None for an empty path. A hidden entry may still be being written, and only root can enter the
  // lost+found of a volume, so those are left out.
  std::vector<std::filesystem::path> entries_of(const std::filesystem::path& directory) const {
    std::vector<std::filesystem::path> entries;
    if (directory.empty()) return entries;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(directory, error)) {
      const std::string name = entry.path().filename();
      if (!name.starts_with('.') && name != "lost+found") entries.push_back(entry.path());
    }
    if (!error) return entries;
    throw invalid(
        fmt::format("--{}s: cannot list {}: {}", kind_, directory.string(), error.message()));
  }

  // `present` is keyed by name.
  template <class Present>
  Error not_among(const Present& present, const char* where, const std::string& name) const {
    std::string names;
    for (const auto& entry : present) names += (names.empty() ? "" : ", ") + entry.first;
    if (names.empty()) names = fmt::format("none; see --{}s", kind_);
    return {Code::kNotFound, fmt::format("there is no {} '{}'; {} has {}", kind_,
                                         printable(name, 256), where, names)};
  }

 private:
  const char* kind_;
  mutable std::mutex mutex_;
  ByName items_;
};

// Replies carry such names, and a client cannot parse one with a string that is not UTF-8.
inline void require_printable(const std::string& name) {
  if (printable(name, name.size()) != name) {
    throw invalid(fmt::format("the name '{}' is not printable UTF-8; change it", name));
  }
}

}  // namespace pointserve::server
