#pragma once

#include "gpu/filters/step.hpp"
#include "pointserve/v1/filter.pb.h"

// Between the API's filter steps and the engine's.
namespace pointserve::server {

using Steps = google::protobuf::RepeatedPtrField<v1::Step>;

std::vector<gpu::Step> to_steps(const Steps& steps);

void describe(const gpu::StepReport& report, v1::StepReport& message);

}  // namespace pointserve::server
