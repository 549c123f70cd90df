#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace pointserve::server {

// One line of valid UTF-8: control characters and stray bytes become \xNN, and whatever follows
// the first `limit` bytes becomes "...".
std::string printable(std::string_view text, std::size_t limit);

// 128 bits from the kernel's generator, in hexadecimal.
std::string random_token();

}  // namespace pointserve::server
