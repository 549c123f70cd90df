#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "common/io/cloud_file.hpp"
#include "common/io/file.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using testing::HasSubstr;

class Programs : public ServerTest {
 protected:
  // Standard output and error.
  std::string run(const std::string& program, const std::vector<std::string>& arguments,
                  int expected_status = 0) {
    const auto path = folder_.path() / "output";
    const FileDescriptor output(::creat(path.c_str(), 0600));
    const client::ChildProcess child(client::sibling_program(program), arguments, output.get(),
                                     output.get());
    EXPECT_EQ(child.wait(), expected_status) << io::read_file(path);
    return io::read_file(path);
  }

  // SCAN in the command line stands for a small scan's file.
  std::string bench(const std::string& line, int expected_status = 0) {
    const std::string scan = folder_.path() / "scan.pcd";
    io::write_cloud(scan, street_scan());
    std::vector<std::string> arguments{"--server", server().address(), "bench"};
    std::istringstream words(line);
    for (std::string word; words >> word;) arguments.push_back(word == "SCAN" ? scan : word);
    return run("pointserve", arguments, expected_status);
  }

 private:
  TemporaryFolder folder_;
};
POINTSERVE_ON_EACH_DEVICE(Programs);

TEST_P(Programs, BenchMeasuresEachCommandOnEachTransport) {
  start();
  for (const std::string options :
       {"", "--resident", "--fields ring", "--transport stream", "--transport stream --rate 500",
        "--transport shm", "--transport shm --copy --fields ring", "--transport shm --resident"}) {
    SCOPED_TRACE(options);
    const auto report = nlohmann::json::parse(bench(
        "--requests 10 --clients 3 " + options +
        " filter SCAN voxel-grid --leaf 1 and filter SCAN pass-through --field x --min 0 --json"));
    EXPECT_EQ(report["device"], status().device());
    EXPECT_EQ(report["errors"], 0);
    EXPECT_EQ(report["commands"][0]["requests"], 7);
    EXPECT_EQ(report["commands"][1]["requests"], 3);
    const auto& timing = report["timing"];
    EXPECT_GT(timing["compute_ms"]["p50"], 0);
    EXPECT_GE(timing["round_trip_ms"]["p50"], timing["server_ms"]["p50"]);
    EXPECT_GE(timing["round_trip_ms"]["max"], timing["round_trip_ms"]["p99"]);
  }
  EXPECT_TRUE(eventually([&] { return holds_nothing(); }));
}

TEST_P(Programs, BenchInAnOpenLoopChargesRequestsForTheTimeTheyWait) {
  start();
  // All are due within 0.1 ms, so the last has waited for nearly the whole run.
  const auto report = nlohmann::json::parse(
      bench("--json --requests 100 --rate 1000000 filter SCAN voxel-grid --leaf 1"));
  EXPECT_GT(report["timing"]["round_trip_ms"]["max"], 500 * report["seconds"].get<double>());
}

TEST_P(Programs, BenchPrintsAHistogramOrSaysWhatIsWrong) {
  start();
  EXPECT_THAT(bench("--requests 20 filter SCAN voxel-grid --leaf 1"), HasSubstr("####"));
  EXPECT_THAT(bench("filter SCAN voxel-grid --leaf 0", 1), HasSubstr("leaf"));
  EXPECT_THAT(bench("--fields colour filter SCAN voxel-grid --leaf 1", 1), HasSubstr("intensity"));
  EXPECT_THAT(bench("--copy filter SCAN voxel-grid --leaf 1", 1), HasSubstr("--transport shm"));
}

TEST_P(Programs, TheSensorExampleGetsItsLastSweepBack) {
  start();
  EXPECT_THAT(run("sensor-example", {server().address()}),
              testing::ContainsRegex("sweep 9: [0-9]+ points"));
}

}  // namespace
}  // namespace pointserve::test
