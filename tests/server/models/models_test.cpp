#include "server/models/models.hpp"

#include "tests/server/doubling_model.hpp"
#include "tests/server/refusal.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::server {
namespace {

class ModelsTest : public testing::Test {
 protected:
  Models load(const std::string& directory = "") {
    model_.write(scratch_ / "twice");
    return {*device_, scratch_ / directory, 1 << 20};
  }

  void edit(const std::string& from, const std::string& to) {
    model_.text.replace(model_.text.find(from), from.size(), to);
  }

  std::unique_ptr<gpu::Device> device_ = gpu::Device::cpu();
  test::Scratch scratch_;
  DoublingModel model_;
};

TEST_F(ModelsTest, ServesEachModelFolderUnderItsName) {
  model_.write(scratch_ / "again");
  model_.write(scratch_ / ".hidden");
  model_.write(scratch_ / "lost+found");
  std::filesystem::create_directory(scratch_ / "notes");
  const Models models = load();
  EXPECT_EQ(models.find("twice")->network.levels().back().grid.size, (gpu::Index3{512, 2, 1}));
  EXPECT_REFUSED(models.find("../twice"), Code::kNotFound, "has again, twice");
}

TEST_F(ModelsTest, ADirectoryMayBeAModelItself) {
  for (const char* directory : {"twice", "twice/", "twice/."}) {
    EXPECT_THAT(load(directory).all(), testing::ElementsAre(testing::Key("twice"))) << directory;
  }
  EXPECT_ERROR(load("absent"), "--models: cannot list");
}

TEST_F(ModelsTest, OnlyTheDirectorysOwnFoldersCanBeOpened) {
  model_.write(scratch_ / "served/inner");
  const Models models = load("served");
  EXPECT_THAT(models.open("inner").all(), testing::ElementsAre(testing::Key("inner")));
  for (const std::string name : {"../twice", "inner/", ".", "", "/"}) {
    EXPECT_REFUSED(models.open(name), Code::kNotFound, "directory has inner");
  }
}

TEST_F(ModelsTest, SettingsThatWouldBeIgnoredAreRefused) {
  edit("bias:", "negative_slope: 0.1 bias:");
  EXPECT_ERROR(load(), "layer 'pairs': a leaky ReLU needs negative_slope");
  edit("negative_slope: 0.1", "inverse_of: 'input'");
  EXPECT_ERROR(load(), "an inverse layer needs inverse_of");
}

TEST_F(ModelsTest, ANameThatNoReplyCouldCarryIsRefused) {
  for (const std::string name : {"\"out", "\"pairs"}) {
    model_ = {};
    edit(name, name + "\xff");
    EXPECT_ERROR(load(), "is not printable UTF-8");
  }
}

TEST_F(ModelsTest, AFeatureNeedsAFieldAndAFiniteScale) {
  model_.text += R"(voxelization {
    max { x: 1024 y: 2 z: 1 } voxel_size { x: 1 y: 1 z: 1 } max_points_per_voxel: 1 features {} })";
  EXPECT_ERROR(load(), "must name a field");
  edit("features {}", "features { field: 'z' scale: nan }");
  EXPECT_ERROR(load(), "scale is nan");
}

TEST_F(ModelsTest, ABadOutputIsNamed) {
  edit("layer: \"pairs\"", "layer: 'other'");
  EXPECT_ERROR(load(), "output 'out': no earlier layer is named 'other'");
}

TEST_F(ModelsTest, ABadTensorIsNamedWithItsLayerAndModel) {
  model_.tensors["b"] = {{2}, {0, 0}};
  EXPECT_ERROR(load(), "model 'twice': layer 'pairs': tensor 'b' has shape [2], not [1]");
  model_.tensors["w"].shape = {2};
  EXPECT_ERROR(load(), "tensor 'w' has shape [2], not [Cout, kz, ky, kx, Cin]");
  edit("\"w\"", "\"lost.weight\"");
  EXPECT_REFUSED(load(), Code::kInvalidArgument, "lost.weight");
}

TEST_F(ModelsTest, DamagedWeightsAreNoFaultOfTheServers) {
  const Models models = load();
  std::filesystem::resize_file(scratch_ / "twice/weights.safetensors", 4);
  EXPECT_REFUSED(models.open("twice"), Code::kInvalidArgument, "cut short");
}

TEST_F(ModelsTest, AnUnknownFieldGivesItsLineUnlessTheVersionIsAnother) {
  edit("input_channels", "inputs");
  EXPECT_ERROR(load(), "model.txtpb, line 4");
  edit("format_version: 1", "format_version: 2");
  EXPECT_ERROR(load(), "format_version 2");
}

}  // namespace
}  // namespace pointserve::server
