#pragma once

#include <span>
#include <string_view>

namespace pointserve::io {

// False unless `block` expands to exactly the size of `out`. liblzf does the same a byte at a time,
// which is most of the time that reading a compressed PCD takes.
bool expand_lzf(std::string_view block, std::span<char> out);

}  // namespace pointserve::io
