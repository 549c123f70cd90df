#include "server/config_file/toml.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/spelling.hpp"

namespace pointserve::server {

std::string place_of(const toml::source_region& source) {
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

Error mistake(const toml::node& where, std::string_view message) {
  return invalid(fmt::format("{}: {}", place_of(where.source()), message));
}

void require_known(const toml::key& key, const std::vector<std::string>& known,
                   std::string_view hint) {
  if (std::ranges::count(known, key.str()) > 0) return;
  const std::optional<std::string> similar = nearest_name(std::string(key.str()), known);
  throw invalid(fmt::format("{}: unknown key '{}'; {}", place_of(key.source()), key.str(),
                            similar ? "did you mean '" + *similar + "'?" : std::string(hint)));
}

std::vector<std::pair<const toml::key*, const toml::node*>> in_order(const toml::table& table) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::ranges::stable_sort(entries, {},
                           [](const auto& entry) { return entry.first->source().begin.line; });
  return entries;
}

std::vector<const toml::node*> one_or_many(const toml::node& value) {
  if (!value.is_array()) return {&value};
  std::vector<const toml::node*> elements;
  for (const toml::node& element : *value.as_array()) elements.push_back(&element);
  return elements;
}

}  // namespace pointserve::server
