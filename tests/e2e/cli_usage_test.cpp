#include "common/io/file.hpp"
#include "tests/e2e/cli_fixture.hpp"

namespace pointserve::test {
namespace {

using ::testing::HasSubstr;

TEST_P(CliOnDevice, BadInputIsNamedLosesNothingAndTheServerCarriesOn) {
  const std::string scan = simulate("scan.pcd");
  const std::string cut = folder_ / "cut.pcd";
  const std::string bare = folder_ / "bare.pcd";
  const std::string scaled = folder_ / "scaled.txt";
  io::write_file(cut, io::read_file(scan).substr(0, 5000));
  io::write_file(bare, "FIELDS x y z\nPOINTS 1\nDATA ascii\n1 2 0\n");
  io::write_file(scaled, "2 0 0 0\n0 2 0 0\n0 0 2 0\n0 0 0 1\n");
  io::write_file(out_, "precious");
  const auto entries = folder_.entries();
  const auto instance = call({"status"}).at("instance_id");

  const std::string tensors = folder_ / "tensors";
  for (const auto& [cause, arguments] : std::vector<std::pair<std::string, Arguments>>{
           {"cut short", {"filter", cut, "-o", out_, "voxel-grid", "--leaf", "1"}},
           {"leaf", {"filter", scan, "-o", out_, "voxel-grid", "--leaf", "0"}},
           {"leaf", {"filter", scan, "-o", out_, "voxel-grid", "--leaf", "nan"}},
           {"intensity", {"filter", scan, "-o", out_, "pass-through", "--field", "height"}},
           {"min", {"filter", scan, "-o", out_, "pass-through", "--field=z", "--min=1", "--max=0"}},
           {"guess", {"register", scan, scan, "-o", out_, "--guess", scaled}},
           {"third", {"infer", "third", scan, "-o", tensors}},
           {"intensity", {"infer", "second", bare, "-o", tensors}},
           {"leaf", {"infer", "second", scan, "-o", tensors, "voxel-grid", "--leaf", "-1"}},
       }) {
    SCOPED_TRACE(::testing::PrintToString(arguments));
    expect_failure(run_cli(served(arguments)), cause);
  }
  EXPECT_EQ(io::read_file(out_), "precious");
  EXPECT_EQ(folder_.entries(), entries);
  EXPECT_EQ(call({"filter", bare, "-o", out_, "voxel-grid", "--leaf", "1"}).at("points"), 1);
  EXPECT_EQ(call({"status"}).at("instance_id"), instance);
}

TEST_P(CliOnDevice, StatusSaysThatTheWeightsAreRandom) {
  EXPECT_EQ(call({"status"}).at("models").at(0).at("name"), "second");
  EXPECT_THAT(run_cli(served({"status"})).output, HasSubstr("random weights"));
}

TEST_P(CliOnDevice, APrivateServerFindsAModelByPathOrNameAndAnswersAlike) {
  const std::string scan = simulate("scan.pcd", {"--scene", "corridor"});
  const auto features = [&](Arguments arguments) {
    arguments.insert(arguments.end(), {scan, "-o", folder_ / "tensors"});
    run_json(arguments);
    return io::read_file(folder_ / "tensors/out.features.npy");
  };
  const std::string expected = features(served({"infer", "second"}));
  const std::string device = "--device=" + GetParam();
  EXPECT_TRUE(features({"--local", device, "infer", folder_ / "models/second/"}) == expected);
  EXPECT_TRUE(features({"infer", "--local", device, "--models", folder_ / "models", "second"}) ==
              expected);
  const auto listed =
      run_json({"--local", device, "--models", folder_ / "models", "model", "list"});
  EXPECT_EQ(listed["models"].at(0)["name"], "second");
}

TEST(Cli, SaysWhatToDoWhenNoServerAnswers) {
  const Scratch folder;
  const Exit exit = run_cli({"status", "--server", "unix:" + folder / "nobody"});
  expect_failure(exit, "pointserve-server");
  EXPECT_THAT(exit.errors, HasSubstr("--local"));
}

TEST(Cli, MisuseGetsOneLine) {
  expect_failure(run_cli({}), "--help");
  expect_failure(run_cli({"filter", "in.pcd"}), "--output");
  expect_failure(run_cli({"info", "two\nlines.pcd"}), "No such file");
  expect_failure(run_cli({"--local", "infer", "nowhere", "in.pcd", "-o", "out"}),
                 "no model folder");
}

}  // namespace
}  // namespace pointserve::test
