#include "tests/gpu/registration/fixture.hpp"

#include <numbers>

namespace pointserve::gpu {

void PrintTo(Method method, std::ostream* out) {
  constexpr const char* kNames[] = {"GICP", "ICP", "point-to-plane", "VGICP", "NDT", "projective"};
  *out << kNames[static_cast<uint32_t>(method) - 1];
}

double degrees_between(const Pose& a, const Pose& b) {
  return norm(turn_of(a.rotation.transposed() * b.rotation)) * 180 / std::numbers::pi;
}

void expect_near(const Pose& found, const Pose& truth, double metres, double degrees) {
  EXPECT_LE(norm(found.translation - truth.translation), metres);
  EXPECT_LE(degrees_between(found, truth), degrees);
}

void expect_accepted(const RegistrationResult& result, const Pose& truth, double metres,
                     double degrees) {
  EXPECT_EQ(result.stop_reason, StopReason::kConverged);
  EXPECT_FALSE(result.degenerate);
  EXPECT_TRUE(result.accepted());
  expect_near(result.T_target_source, truth, metres, degrees);
}

HostCloud moved(const HostCloud& cloud, const Pose& pose, const Layout& layout) {
  std::vector<Vec3d> points = cloud.positions();
  for (Vec3d& point : points) point = pose * point;
  return cloud_of(points, layout);
}

RegistrationResult RegistrationFixture::align(const HostCloud& source, const HostCloud& target,
                                              const RegistrationOptions& options) {
  return twice(
      [&] {
        Scan from{upload(source)};
        Scan to{upload(target)};
        const Registration registration = register_scans(executor(), from, to, options);
        aligned_ = download(aligned_cloud(executor(), registration, from.cloud, to.cloud));
        return registration.result(executor());
      },
      [](const RegistrationResult& r) {
        return std::pair(matrix_of(r.T_target_source), r.information);
      });
}

}  // namespace pointserve::gpu
