#pragma once

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/generated_enum_reflection.h>

#include "server/core/error.hpp"

namespace pointserve::server {

// A newer client may send a value that protobuf keeps, but this server has no name for.
template <class Enum>
Enum known(const char* field, Enum value) {
  if (google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value) != nullptr)
    return value;
  throw invalid(fmt::format("{} {} is not known to this server", field, int{value}));
}

}  // namespace pointserve::server
