#pragma once

#include "gpu/registration/registration.hpp"
#include "pointserve/v1/registration.pb.h"

// What the adapters for registration and for tracking share.
namespace pointserve::server {

void describe(const gpu::Pose& pose, v1::Pose& message);

void describe(const gpu::RegistrationResult& result, v1::RegisterResponse& response);

}  // namespace pointserve::server
