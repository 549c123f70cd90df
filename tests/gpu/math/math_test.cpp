#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>

#include "gpu/math/symmetric.hpp"
#include "gpu/registration/twist.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {
namespace {

using Matrix6 = Eigen::Matrix<double, 6, 6>;
using Vector6 = Eigen::Matrix<double, 6, 1>;

Eigen::Vector3d to_eigen(Vec3d v) {
  return {v.x, v.y, v.z};
}

struct MathTest : testing::Test {
  std::mt19937 random{1};
  double draw() { return std::normal_distribution<>()(random); }
  Vec3d draw3() { return {draw(), draw(), draw()}; }
};

TEST_F(MathTest, SmallestEigenpairMatchesEigen) {
  for (int round = 0; round < 500; ++round) {
    Sym3<double> ours;
    Eigen::Matrix3d theirs = Eigen::Matrix3d::Zero();
    const double scale = std::exp(5 * draw());
    for (int i = 0; i <= round % 4; ++i) {  // Ranks one and two as well.
      const Vec3d v = draw3() * scale;
      ours = ours + Sym3<double>::outer(v);
      theirs += to_eigen(v) * to_eigen(v).transpose();
    }
    const EigenPair pair = smallest_eigenpair(ours);
    const double least = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(theirs).eigenvalues()[0];
    EXPECT_NEAR(pair.value, least, 1e-7 * theirs.trace());
    EXPECT_NEAR(norm(pair.vector), 1, 1e-12);
    EXPECT_LT(norm(ours * pair.vector - pair.vector * least), 1e-7 * theirs.trace());
  }
}

TEST_F(MathTest, Solve6x6MatchesEigen) {
  for (int round = 0; round < 100; ++round) {
    const Matrix6 root = Matrix6::NullaryExpr([&] { return draw(); });
    const Matrix6 matrix = root.lazyProduct(root.transpose()) + 0.01 * Matrix6::Identity();
    const Vector6 right = Vector6::NullaryExpr([&] { return draw(); });
    double packed[kPacked6x6];
    double solution[6];
    for (uint32_t row = 0; row < 6; ++row) {
      solution[row] = right[row];
      for (uint32_t c = 0; c <= row; ++c) packed[packed_index(row, c)] = matrix(row, c);
    }
    ASSERT_TRUE(solve_6x6(packed, solution));
    EXPECT_TRUE(Vector6(solution).isApprox(matrix.ldlt().solve(right), 1e-9));
  }
  double zero[kPacked6x6] = {};
  double right[6] = {1};
  EXPECT_FALSE(solve_6x6(zero, right));
}

TEST_F(MathTest, RotationMatchesEigen) {
  for (const double size : {1e-14, 1e-5, 0.3, 3.0}) {
    const Vec3d turn = draw3() * size;
    const Vec3d point = draw3();
    const Eigen::AngleAxisd theirs(norm(turn), to_eigen(turn).normalized());
    EXPECT_TRUE(to_eigen(rotation_by(turn) * point).isApprox(theirs * to_eigen(point), 1e-12));
  }
}

TEST_F(MathTest, PrincipalTwistsAreEigenvectors) {
  const auto unpack = [](const TwistForm<double>& form) {
    return Matrix6(Matrix6::NullaryExpr(
        [&](Eigen::Index row, Eigen::Index column) { return form.at[packed_index(row, column)]; }));
  };
  for (int trial = 0; trial < 20; ++trial) {
    TwistForm<double> form;
    TwistForm<double> metric;
    for (int point = 0; point < 3 + trial; ++point) {
      const Vec3d arm = draw3() * 10;
      form.add(arm, Sym3<double>::outer(draw3()));
      metric.add(arm, Sym3<double>::diagonal(1));
    }
    Twist twists[6];
    ASSERT_TRUE(principal_twists(form, metric, twists));
    for (const Twist& twist : twists) {
      const Vector6 x(twist.at);
      EXPECT_NEAR(x.dot(unpack(metric).lazyProduct(x)), 1, 1e-9);
      EXPECT_LT(
          (unpack(form).lazyProduct(x) - form(twist, twist) * unpack(metric).lazyProduct(x)).norm(),
          1e-4);
    }
  }
}

TEST_F(MathTest, PosesAreCorrectedOrRefused) {
  const Pose exact{rotation_by({0.3, -0.2, 0.9}), {1, 2, 3}};
  const auto scaled = [&](double scale) {
    const Mat3<double>& r = exact.rotation;
    return matrix_of({{r.x * scale, r.y * scale, r.z * scale}, exact.translation});
  };
  const Pose corrected = pose_from_matrix(scaled(std::cbrt(0.9998)), "guess");
  EXPECT_THAT(matrix_of(corrected),
              testing::Pointwise(testing::DoubleNear(1e-12), matrix_of(exact)));
  EXPECT_REFUSED(pose_from_matrix(scaled(2), "guess"), "guess is not a rigid motion");
  EXPECT_REFUSED(pose_from_matrix(scaled(-1), "guess"), "mirrors");
  EXPECT_REFUSED(pose_from_matrix(scaled(NAN), "guess"), "not finite");
  EXPECT_REFUSED(pose_from_matrix(std::vector<double>(12), "guess"), "12 numbers");
}

}  // namespace
}  // namespace pointserve::gpu
