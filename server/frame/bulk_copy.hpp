#pragma once

#include "common/wire/rope.hpp"

namespace pointserve::server {

// Rope::copy_to, with the help of a few idle cores: one alone moves a scan more slowly than the GPU
// filters it.
void copy_in_parallel(const wire::Rope& from, std::byte* to);

}  // namespace pointserve::server
