#include "client/cli/presets.hpp"

#include <numeric>

#include "common/io/file.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kStrided[] = "backbone_3d.conv2.0.0.weight";

class Presets : public ::testing::Test {
 protected:
  ModelFolder import() const {
    io::write_file(folder_ / "dict.safetensors", safetensors::serialize(second_.weights));
    return import_preset("second-kitti", folder_ / "dict.safetensors");
  }

  test::Scratch folder_;
  ModelFolder second_ = random_preset("second-kitti");
};

TEST_F(Presets, SecondHasOpenPcdetsNamesAndShapes) {
  const auto shape = [&](const std::string& name) {
    return second_.weights.at("backbone_3d." + name).shape;
  };
  EXPECT_EQ(second_.weights.size(), 12 * 5);
  EXPECT_THAT(shape("conv_input.0.weight"), ElementsAre(16, 3, 3, 3, 4));
  EXPECT_THAT(shape("conv1.0.0.weight"), ElementsAre(16, 3, 3, 3, 16));
  EXPECT_THAT(shape("conv2.0.1.running_var"), ElementsAre(32));
  EXPECT_THAT(shape("conv3.0.0.weight"), ElementsAre(64, 3, 3, 3, 32));
  EXPECT_THAT(shape("conv4.2.0.weight"), ElementsAre(64, 3, 3, 3, 64));
  EXPECT_THAT(shape("conv_out.0.weight"), ElementsAre(128, 3, 1, 1, 64));
}

TEST_F(Presets, ResidualNetworksHaveOpenPcdetsNamesAndShapes) {
  const auto centerpoint = random_preset("centerpoint-nuscenes").weights;
  EXPECT_EQ(centerpoint.size(), 21 * 5 + 16);
  EXPECT_THAT(centerpoint.at("backbone_3d.conv1.0.conv1.bias").shape, ElementsAre(16));
  EXPECT_THAT(centerpoint.at("backbone_3d.conv4.2.bn2.running_var").shape, ElementsAre(128));
  const auto voxelnext = random_preset("voxelnext-nuscenes").weights;
  EXPECT_EQ(voxelnext.size(), 32 * 5 + 25);
  EXPECT_THAT(voxelnext.at("backbone_3d.shared_conv.0.weight").shape, ElementsAre(128, 3, 3, 128));
}

TEST_F(Presets, RandomWeightsFollowTheSeedAndSaySo) {
  const auto values = [](uint64_t seed) {
    return random_preset("second-kitti", seed).weights.at(kStrided).values;
  };
  EXPECT_EQ(values(1), values(1));
  EXPECT_NE(values(1), values(2));
  EXPECT_THAT(second_.model.description(), HasSubstr("random"));
}

TEST_F(Presets, ImportConvertsSpconv1AndIgnoresOtherModules) {
  safetensors::Tensor& old = second_.weights.at(kStrided);
  old.shape = {3, 3, 3, 16, 32};
  std::iota(old.values.begin(), old.values.end(), 0);
  second_.weights["dense_head.conv_cls.weight"] = {{1}, {0}};

  const ModelFolder imported = import();
  EXPECT_EQ(imported.weights.size(), 12 * 5);
  const safetensors::Tensor& weight = imported.weights.at(kStrided);
  EXPECT_THAT(weight.shape, ElementsAre(32, 3, 3, 3, 16));
  const int tap = 20, in = 5, out = 7;
  EXPECT_EQ(weight.values[(out * 27 + tap) * 16 + in], (tap * 16 + in) * 32 + out);
  const std::string kept = "backbone_3d.conv2.1.0.weight";
  EXPECT_EQ(imported.weights.at(kept).values, second_.weights.at(kept).values);
}

TEST_F(Presets, ImportNamesATensorThatIsMisshapenOrMissing) {
  second_.weights.at(kStrided).shape = {16, 3, 3, 3, 32};
  EXPECT_ERROR(import(), "conv2.0.0.weight' has shape [16, 3, 3, 3, 32]");
  second_.weights.erase("backbone_3d.conv_input.1.bias");
  EXPECT_ERROR(import(), "no tensor 'backbone_3d.conv_input.1.bias'");
}

TEST_F(Presets, AFolderIsNeverOverwritten) {
  write_model(folder_ / "models/net/", second_);
  const std::string before = io::read_file(folder_ / "models/net/model.txtpb");
  EXPECT_ERROR(write_model(folder_ / "models/net", random_preset("second-kitti", 1)), "exists");
  EXPECT_EQ(io::read_file(folder_ / "models/net/model.txtpb"), before);
}

}  // namespace
}  // namespace pointserve::cli
