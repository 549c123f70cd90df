#pragma once

#include <toml++/toml.h>

#include <string>
#include <vector>

#include "server/core/error.hpp"

// Walking a TOML document, and pointing at what is wrong in it.
namespace pointserve::server {

// "FILE:LINE".
std::string place_of(const toml::source_region& source);

Error mistake(const toml::node& where, std::string_view message);

// Throws unless the key is among `known`. The error suggests a similar one, or else gives `hint`.
void require_known(const toml::key& key, const std::vector<std::string>& known,
                   std::string_view hint);

// As the file has them, so that the first mistake is the one reported.
std::vector<std::pair<const toml::key*, const toml::node*>> in_order(const toml::table& table);

// A list's elements, or the value itself.
std::vector<const toml::node*> one_or_many(const toml::node& value);

}  // namespace pointserve::server
