#pragma once

#include "gpu/filters/rule_pass.hpp"

namespace pointserve::gpu::host {

// The CPU's schedule for a pass: one rule at a time over a block of points, which vectorises.
void run_in_blocks(const RulePass& pass, uint32_t count, RulePass::Tallies& tallies);

}  // namespace pointserve::gpu::host
