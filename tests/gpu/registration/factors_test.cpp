// Each factor's gradient and Hessian, against finite differences of its cost as its paper gives it.

#include "gpu/registration/factors.hpp"

#include <functional>

#include "gpu/registration/projective.hpp"
#include "tests/gpu/registration/fixture.hpp"

namespace pointserve::gpu {
namespace {

// Of the moved source point.
using Cost = std::function<double(Vec3d)>;

constexpr Point kSource{{2, -1, 0.5F}};
constexpr Point kSourceNormal{{0.6F, 0, 0.8F}};
constexpr Point kTarget{{2.3F, -0.7F, 0.9F}};
constexpr Point kTargetNormal{{0.48F, 0.6F, 0.64F}};
constexpr uint32_t kMatch = 0;

Pose test_pose() {
  return {rotation_by({0.02, -0.03, 0.05}), {0.1, 0.1, 0.2}};
}

template <class Factor>
void expect_derivatives(const Factor& factor, const Cost& cost, RobustKernel kernel = {}) {
  Solver solver{.stages = {{10, kernel}}, .centre = {0.5, 1, -1}};
  solver.move_to(test_pose());
  NormalEquations<float> sums;
  Iterate<Factor>{factor, &solver}.add(sums, 0);
  ASSERT_EQ(sums.pairs, 1);

  constexpr double kStep = 1e-4;
  const auto axis = [](uint32_t i) {
    Twist twist;
    twist.at[i] = kStep;
    return twist;
  };
  const Vec3d point = solver.pose * kSource.as<double>();
  const auto shift = [&](const Twist& twist) {
    return twist.about(solver.pivot()) * point - point;
  };
  const Twist pull = Twist::of(sums.torque.as<double>(), sums.force.as<double>());
  for (uint32_t i = 0; i < 6; ++i) {
    const double slope = cost(point + shift(axis(i))) - cost(point + shift(axis(i) * -1));
    EXPECT_NEAR(-2 * pull.at[i], slope / (2 * kStep), 2e-4) << "gradient " << i;
    // Gauss-Newton leaves out the kernel's curvature, and that of the point's path.
    for (uint32_t k = 0; k < 6 && kernel.kind == RobustKernel::Kind::kNone; ++k) {
      const Vec3d a = shift(axis(i));
      const Vec3d b = shift(axis(k));
      const double bend = cost(point + a + b) - cost(point + a) - cost(point + b) + cost(point);
      EXPECT_NEAR(2 * sums.hessian.at[packed_index(i, k)], bend / (kStep * kStep), 3e-3);
    }
  }
}

NearestFactor nearest(Method method) {
  return {method, {&kSource, &kSourceNormal}, &kTarget, &kTargetNormal, &kMatch};
}

Vec3d residual(Vec3d point) {
  return kTarget.as<double>() - point;
}

double plane_cost(Vec3d point) {
  return std::pow(dot(kTargetNormal.as<double>(), residual(point)), 2);
}

double disc_cost(Vec3d point) {
  const auto covariance = [](Vec3d normal) {
    return Sym3<double>::diagonal(1) - Sym3<double>::outer(normal) * 0.999;
  };
  const Sym3<double> sum = covariance(test_pose().rotation * kSourceNormal.as<double>()) +
                           covariance(kTargetNormal.as<double>());
  return 0.002 * dot(residual(point), sum.inverse() * residual(point));
}

// A grid with one cell, whose mean is the target point.
struct OneCell {
  Cell cell;
  VoxelTable::Slot slots[2];

  Cells cells() {
    const VoxelTable table{slots, Count(2), 1};
    *table.enter(table.cell_of(kTarget)).value = 0;
    return {table, &cell};
  }
};

TEST(FactorTest, PointToPoint) {
  expect_derivatives(nearest(Method::kIcp), [](Vec3d p) { return squared_norm(residual(p)); });
}

TEST(FactorTest, PointToPlane) {
  expect_derivatives(nearest(Method::kPointToPlane), plane_cost);
}

TEST(FactorTest, Projective) {
  // A camera of one wide pixel, whose centre is the point.
  const auto seeing = [](Vec3f p) {
    return Camera{1, 1, 0.1F, 0.1F, -0.1F * p.x / p.z, -0.1F * p.y / p.z};
  };
  Surfel source{kSourceNormal, kSource.z};
  Surfel target{kTargetNormal, kTarget.z};
  expect_derivatives(ProjectiveFactor{{seeing(kSource), &source}, {seeing(kTarget), &target}},
                     plane_cost);
}

TEST(FactorTest, Gicp) {
  expect_derivatives(nearest(Method::kGicp), disc_cost);
}

TEST(FactorTest, Vgicp) {
  OneCell grid{{kTarget, 1, Sym3<float>::outer(kTargetNormal)}};
  expect_derivatives(VgicpFactor{{&kSource, &kSourceNormal}, grid.cells()}, disc_cost);
}

TEST(FactorTest, Ndt) {
  OneCell grid{{kTarget, 1, {0.5F, 0.125F, 0, 0.25F, 0, 1}}};
  const auto score = [](Vec3d p) {
    const Sym3<double> inverse_covariance{0.5, 0.125, 0, 0.25, 0, 1};
    return -0.09 * std::exp(-dot(residual(p), inverse_covariance * residual(p)) / 0.09);
  };
  expect_derivatives(NdtFactor{{&kSource}, grid.cells()}, score,
                     {RobustKernel::Kind::kWelsch, 0.3F});
}

TEST(FactorTest, RobustKernels) {
  using enum RobustKernel::Kind;
  constexpr double kScale = 0.1;
  const auto expect_kernel = [](RobustKernel::Kind kind, double (*rho)(double)) {
    expect_derivatives(nearest(Method::kIcp),
                       [rho](Vec3d p) { return kScale * kScale * rho(norm(residual(p)) / kScale); },
                       {kind, kScale});
  };
  expect_kernel(kHuber, [](double x) { return x < 1 ? x * x : 2 * x - 1; });
  expect_kernel(kCauchy, [](double x) { return std::log1p(x * x); });
  expect_kernel(kGemanMcClure, [](double x) { return x * x / (1 + x * x); });
}

}  // namespace
}  // namespace pointserve::gpu
