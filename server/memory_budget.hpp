#pragma once

#include "gpu/runtime/device.hpp"
#include "server/config.hpp"

namespace pointserve::server {

// An integrated GPU's memory is the whole robot's, so there the limits that the operator has not
// set shrink to shares of it: a ninth at the start, and three eighths with every pool full.
Config fit_defaults(Config config, const gpu::GpuMemory& memory);

// Why the pools could not be allocated, and what to do about it. `memory` is as it is without any
// of them, and nothing if it is unknown.
std::string explain_shortage(const Config& config, const std::optional<gpu::GpuMemory>& memory);

}  // namespace pointserve::server
