#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "client/cli/bench/summary.hpp"

namespace pointserve::cli::bench {
namespace {

using testing::HasSubstr;

TEST(BenchSummary, PercentilesAreByNearestRank) {
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(percentile(values, 50), 500);
  EXPECT_EQ(percentile(values, 99), 990);
  EXPECT_EQ(percentile(values, 100), 1000);
  EXPECT_EQ(percentile(std::span(values).first(10), 99), 10);
  EXPECT_EQ(percentile(std::span(values).first(1), 50), 1);
}

TEST(BenchSummary, TheHistogramShowsALoneOutlierBesideTheBulk) {
  EXPECT_EQ(histogram(std::vector{1.0, 1.5, 8.0}),
            "       2.000 ms        2 " + std::string(50, '#') + "\n" +
                "       4.000 ms        0\n" + "       8.000 ms        1 " + std::string(25, '#') +
                "\n");
  EXPECT_EQ(histogram(std::vector{3.0, 3.0}),
            "       3.000 ms        2 " + std::string(50, '#') + "\n");
}

TEST(BenchSummary, ErrorsAreCountedAndNeitherTimedNorTakenForThroughput) {
  const std::vector<Job> jobs{{.name = "filter"}, {.name = "infer"}};
  const bench::Run run{.measurements = {{.samples = {{.round_trip_ms = 2}, {.round_trip_ms = 4}}},
                                        {.errors = 3, .first_error = "queue full"}},
                       .seconds = 0.5};
  const Report report = Report::parse(to_report(run, jobs).dump());
  EXPECT_EQ(report["requests"], 5);
  EXPECT_EQ(report["requests_per_second"], 4);
  EXPECT_EQ(report["errors"], 3);
  EXPECT_EQ(report["timing"]["round_trip_ms"]["max"], 4);
  EXPECT_TRUE(report["commands"][1]["timing"]["round_trip_ms"]["p50"].is_null());
  EXPECT_THAT(to_text(run, jobs), HasSubstr("first error: queue full"));
}

}  // namespace
}  // namespace pointserve::cli::bench
