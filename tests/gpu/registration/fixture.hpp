#pragma once

#include "gpu/registration/registration.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {

inline constexpr Method kCloudMethods[] = {Method::kGicp, Method::kIcp, Method::kPointToPlane,
                                           Method::kVgicp, Method::kNdt};

void PrintTo(Method method, std::ostream* out);

double degrees_between(const Pose& a, const Pose& b);
void expect_near(const Pose& found, const Pose& truth, double metres, double degrees);
void expect_accepted(const RegistrationResult& result, const Pose& truth, double metres,
                     double degrees);

HostCloud moved(const HostCloud& cloud, const Pose& pose, const Layout& layout = Layout::xyz());

class RegistrationFixture : public EngineTest {
 protected:
  // Runs twice, and expects the same bits.
  RegistrationResult align(const HostCloud& source, const HostCloud& target,
                           const RegistrationOptions& options = {});

  HostCloud aligned_;
};

}  // namespace pointserve::gpu
