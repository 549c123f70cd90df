#include "client/cli/report.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "common/io/matrix.hpp"
#include "pointserve/v1/registration.pb.h"
#include "pointserve/v1/status.pb.h"

namespace pointserve::cli {
namespace {

TEST(Report, HasZerosShortEnumsAndPosesAsRows) {
  v1::RegisterResponse response;
  *response.mutable_t_target_source() = io::parse_matrix("1 0 0 7  0 1 0 8  0 0 1 9");
  response.set_stop_reason(v1::STOP_REASON_MAX_ITERATIONS);
  response.add_information(0.5);
  const Report report = to_report(response);
  EXPECT_EQ(report.at("T_target_source").at(1), Report({0, 1, 0, 8}));
  EXPECT_EQ(report.at("stop_reason"), "max_iterations");
  EXPECT_EQ(report.at("converged"), false);
  EXPECT_EQ(report.at("iterations"), 0);
  EXPECT_EQ(report.at("information"), Report::array({0.5}));
  EXPECT_FALSE(report.contains("aligned"));
}

TEST(Report, LargeIntegersStayNumbers) {
  v1::PoolStatus pool;
  pool.set_used_bytes(UINT64_MAX);
  EXPECT_EQ(to_report(pool).dump(),
            R"({"name":"","used_bytes":18446744073709551615,"capacity_bytes":0})");
}

TEST(Report, TextAlignsTablesWhoseRowsDiffer) {
  const auto report = Report::parse(R"({
    "accepted": true,
    "steps": [{"step": "a", "points_in": 10}, {"step": "long\nname", "box": [1, 2.5]}],
    "timing": {"compute_ms": 0.25, "queue_ms": 1, "round_trip_ms": 2}})");
  EXPECT_EQ(to_text(report),
            "accepted  yes\n"
            "steps     step       points in  box\n"
            "          a          10\n"
            "          long name             1, 2.5\n"
            "timing    compute 0.250 ms, round trip 2.000 ms");
}

TEST(Report, TextHasUnitsAlignedMatricesAndDetailsBelowTheirRow) {
  const auto report = Report::parse(R"({
    "T": [[1, -1e-12], [-0.5, 120.25]],
    "used_bytes": 1572864,
    "steps": [{"step": "a", "found": {"boxes": [{"size": 7, "min": 0}, {"size": 3, "min": 0}]}}]})");
  EXPECT_EQ(to_text(report),
            "T       1.0000000000    0.0000000000\n"
            "       -0.5000000000  120.2500000000\n"
            "used   1.5 MiB\n"
            "steps  step\n"
            "       a\n"
            "         found: boxes of size 7, 3");
}

}  // namespace
}  // namespace pointserve::cli
