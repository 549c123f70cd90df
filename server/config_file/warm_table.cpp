#include "server/config_file/warm_table.hpp"

#include <fmt/core.h>

#include "server/config_file/message_table.hpp"
#include "server/warm/configured.hpp"

namespace pointserve::server {
namespace {

constexpr std::uint32_t kMostPoints = 10'000'000;

std::vector<std::uint32_t> read_sizes(const toml::node& given) {
  std::vector<std::uint32_t> sizes;
  for (const toml::node* value : one_or_many(given)) {
    const std::int64_t size = value->value_exact<std::int64_t>().value_or(0);
    if (size < 1 || size > kMostPoints) {
      throw mistake(*value, fmt::format("points must be a whole number from 1 to {}", kMostPoints));
    }
    sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

std::shared_ptr<const WarmUp> read_warm_table(const toml::node& table,
                                              const std::filesystem::path& folder) {
  if (!table.is_table()) throw mistake(table, "warm must be tables, each headed [[warm]]");
  WarmUp warm_up{.origin = place_of(table.source()), .folder = folder};
  std::vector<std::string> keys = keys_of(*v1::Operation::descriptor());
  keys.insert(keys.end(), {"sample", "points", "operations"});

  // A frame of one operation needs no list.
  v1::Operation only;
  for (const auto& [key, value] : in_order(*table.as_table())) {
    require_known(*key, keys, "the server's own settings go above the first [[warm]]");
    if (*key == "sample") {
      if (!value->is_string()) throw mistake(*value, "sample must be a file's name, in quotes");
      warm_up.sample = value->as_string()->get();
    } else if (*key == "points") {
      warm_up.points = read_sizes(*value);
    } else if (*key == "operations") {
      read_field(*key, *value, warm_up.frame);
    } else {
      read_field(*key, *value, only);
    }
  }
  if ((only.kind_case() == v1::Operation::KIND_NOT_SET) == warm_up.frame.operations().empty()) {
    throw mistake(table,
                  "give either one operation, such as filter.steps, or a list of operations");
  }
  if (warm_up.frame.operations().empty()) *warm_up.frame.add_operations() = std::move(only);
  return std::make_shared<const WarmUp>(std::move(warm_up));
}

}  // namespace pointserve::server
