#include "server/config_file/config_file.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "common/io/file.hpp"
#include "server/config_file/toml.hpp"
#include "server/config_file/warm_table.hpp"

namespace pointserve::server {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
constexpr const char* kWarmKey = "warm";

std::vector<std::string> keys_of(const CLI::App& flags) {
  std::vector<std::string> keys{kWarmKey};
  for (const CLI::Option* flag : flags.get_options()) {
    if (flag->get_configurable()) keys.push_back(flag->get_single_name());
  }
  return keys;
}

// A flag's help says whether it takes a path.
std::string anchored(const std::string& value, const CLI::Option& flag,
                     const std::filesystem::path& folder) {
  const std::string type = flag.get_type_name();
  if (type.find("unix:PATH") != std::string::npos && value.starts_with(kUnixScheme)) {
    return std::string(kUnixScheme) + (folder / value.substr(kUnixScheme.size())).string();
  }
  const bool is_socket_file = type.starts_with("PATH") && value != "off" && !value.starts_with('@');
  const bool is_path = type.starts_with("FILE") || type.starts_with("DIR") || is_socket_file;
  return is_path && !value.empty() ? (folder / value).string() : value;
}

// As it would be written on the command line.
std::string to_argument(const toml::node& value, const CLI::Option& flag) {
  if (flag.get_expected_min() == 0) {
    if (const auto* on = value.as_boolean()) return on->get() ? "true" : "false";
    throw mistake(value, flag.get_single_name() + " must be true or false");
  }
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
  if (const auto* number = value.as_floating_point()) return fmt::format("{}", number->get());
  throw mistake(value, fmt::format("{} must be {}", flag.get_single_name(), flag.get_type_name()));
}

void set(CLI::Option& flag, const toml::node& given, const std::filesystem::path& folder) {
  if (given.is_array() && flag.get_items_expected_max() <= 1 &&
      flag.get_multi_option_policy() != CLI::MultiOptionPolicy::TakeAll) {
    throw mistake(given, flag.get_single_name() + " takes one value, not a list");
  }
  try {
    for (const toml::node* value : one_or_many(given)) {
      flag.add_result(anchored(to_argument(*value, flag), flag, folder));
    }
    if (flag.count() > 0) flag.run_callback();
  } catch (const CLI::Error& error) {
    const std::string_view message = error.what();
    throw mistake(given, message.substr(message.starts_with("--") ? 2 : 0));
  }
}

toml::table parse(const std::filesystem::path& file) {
  try {
    return toml::parse(io::read_file(file), file.string());
  } catch (const toml::parse_error& error) {
    throw invalid(fmt::format("{}: {}", place_of(error.source()), error.description()));
  }
}

}  // namespace

void apply_config_file(const std::filesystem::path& file, CLI::App& flags, Config& config) {
  const toml::table document = parse(file);
  const std::filesystem::path folder = std::filesystem::absolute(file).parent_path();
  const std::vector<std::string> keys = keys_of(flags);
  for (const auto& [key, value] : in_order(document)) {
    require_known(*key, keys, "pointserve-server --help lists them, as flags");
    if (*key == kWarmKey) {
      for (const toml::node* table : one_or_many(*value)) {
        config.warm_ups.push_back(read_warm_table(*table, folder));
      }
    } else if (CLI::Option& flag = *flags.get_option("--" + std::string(key->str()));
               flag.count() == 0) {
      set(flag, *value, folder);
    }
  }
}

}  // namespace pointserve::server
