#pragma once

#include <string>

#include "common/io/format.hpp"

namespace pointserve::io {

// ASPRS's LAS 1.0 to 1.4, in point formats 0 to 10 and with extra bytes. x, y and z are float64,
// and the other fields have the names that laspy gives them.
CloudFile parse_las(std::string file);

}  // namespace pointserve::io
