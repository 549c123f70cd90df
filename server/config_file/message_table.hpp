#pragma once

#include <google/protobuf/message.h>

#include "server/config_file/toml.hpp"

// The API's messages as TOML tables, whose keys are the fields' names with dashes.
namespace pointserve::server {

std::vector<std::string> keys_of(const google::protobuf::Descriptor& type);

// `key` must be one of the message's. A vector or a matrix may be a list of numbers, an enum is its
// short name, and a cloud is a name.
void read_field(const toml::key& key, const toml::node& value, google::protobuf::Message& message);

}  // namespace pointserve::server
