#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "pointserve/v1/buffer.pb.h"

namespace pointserve::io {

// The two of 64 bits are not in the standard, but some programs write them.
inline constexpr std::array<std::pair<std::string_view, v1::ScalarType>, 10> kPlyTypes{{
    {"char", v1::SCALAR_TYPE_INT8},
    {"uchar", v1::SCALAR_TYPE_UINT8},
    {"short", v1::SCALAR_TYPE_INT16},
    {"ushort", v1::SCALAR_TYPE_UINT16},
    {"int", v1::SCALAR_TYPE_INT32},
    {"uint", v1::SCALAR_TYPE_UINT32},
    {"int64", v1::SCALAR_TYPE_INT64},
    {"uint64", v1::SCALAR_TYPE_UINT64},
    {"float", v1::SCALAR_TYPE_FLOAT32},
    {"double", v1::SCALAR_TYPE_FLOAT64},
}};

}  // namespace pointserve::io
