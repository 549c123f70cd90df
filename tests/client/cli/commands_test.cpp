#include "client/cli/commands.hpp"

#include <CLI/CLI.hpp>

#include "client/cli/message_options.hpp"
#include "common/io/file.hpp"
#include "pointserve/v1/model.pb.h"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::cli {
namespace {

using ::testing::HasSubstr;

class Commands : public ::testing::Test {
 protected:
  Commands() {
    app_.fallthrough()->require_subcommand(0, 1);
    app_.add_flag("--json", options_.json);
    add_request_commands(app_, options_, Output::kOptional,
                         [this](Request request) { frame_ = std::move(request.frame); });
    io::write_file(cloud_, std::string(32, '\0'));
  }

  v1::Frame parse(const std::string& line) {
    app_.parse(line);
    return frame_;
  }

  test::Scratch folder_;
  std::string cloud_ = folder_ / "two.bin";
  GlobalOptions options_;
  CLI::App app_;
  v1::Frame frame_;
};

TEST_F(Commands, StepsKeepTheirOrderAndMayRepeat) {
  v1::FilterRequest filter =
      parse("filter " + cloud_ +
            " pass-through --field range --min -1.4 --invert pass-through --field z --max=-2"
            " voxel-grid --leaf 0.5 --min-points 3 --json pass-through --field voxel-grid")
          .operations(0)
          .filter();
  filter.clear_inputs();
  filter.clear_delivery();
  EXPECT_EQ(filter.ShortDebugString(),
            R"(steps { pass_through { field: "range" min: -1.4 invert: true } } )"
            R"(steps { pass_through { field: "z" max: -2 } } )"
            R"(steps { voxel_grid { leaf: 0.5 min_points: 3 } } )"
            R"(steps { pass_through { field: "voxel-grid" } })");
  EXPECT_TRUE(options_.json);
}

TEST_F(Commands, AStepsHelpIsItsComments) {
  EXPECT_THROW(parse("filter voxel-grid --help"), CLI::CallForHelp);
  EXPECT_THAT(app_.help(), HasSubstr("Cells are anchored at zero"));
  EXPECT_THAT(app_.help(), HasSubstr("The length of a cell's edge"));
}

TEST_F(Commands, RegisterSetsOnlyWhatWasGiven) {
  io::write_file(folder_ / "T.txt", "1 0 0 7  0 1 0 0  0 0 1 0");
  const v1::Frame frame = parse("register " + cloud_ + " " + cloud_ +
                                " --method gicp --leaf 0 --guess " + folder_ / "T.txt");
  const v1::RegisterRequest& request = frame.operations(0).registration();
  EXPECT_EQ(request.method(), v1::REGISTRATION_METHOD_GICP);
  EXPECT_TRUE(request.has_leaf());
  EXPECT_FALSE(request.has_max_distance());
  EXPECT_FALSE(request.has_aligned());
  EXPECT_EQ(request.guess().matrix(3), 7);
}

TEST_F(Commands, InferWithStepsIsOneFrameOfTwoOperations) {
  const v1::Frame frame = parse("infer net " + cloud_ + " voxel-grid --leaf 1 --precision fp32");
  ASSERT_EQ(frame.operations_size(), 2);
  EXPECT_EQ(frame.inputs_size(), 1);
  EXPECT_FALSE(frame.operations(0).filter().has_delivery());
  EXPECT_EQ(frame.operations(1).infer().cloud().name(), frame.operations(0).name());
  EXPECT_EQ(frame.operations(1).infer().precision(), v1::PRECISION_FP32);
}

TEST_F(Commands, BadArgumentsAreNamed) {
  EXPECT_ERROR(parse("filter voxel-grid --leaf 1"), "needs IN");
  EXPECT_ERROR(parse("filter " + cloud_ + " voxel-grid --leaf big"), "--leaf");
  EXPECT_ERROR(parse("filter " + cloud_ + " voxel-grid --min-points -1"), "--min-points");
  EXPECT_ERROR(parse("filter " + cloud_ + " voxelgrid"), "voxelgrid");
  EXPECT_ERROR(parse("filter " + cloud_ + " -o out.obj"), "must end in");
  EXPECT_ERROR(parse("infer net"), "needs a CLOUD");
}

TEST(MessageOptions, AVectorIsThreeNumbers) {
  v1::Voxelization message;
  CLI::App app;
  add_message_options(app, message);
  app.parse("--min -1,-2.5,3 --voxel-size=-4,5,6");
  EXPECT_EQ(message.ShortDebugString(),
            "min { x: -1 y: -2.5 z: 3 } voxel_size { x: -4 y: 5 z: 6 }");
  EXPECT_ERROR(app.parse("--max 1,2"), "--max: \"1,2\" is not three numbers");
  EXPECT_ERROR(app.parse("--max 1,2,z"), "not three numbers");
}

}  // namespace
}  // namespace pointserve::cli
