#include "client/cli/backbones.hpp"

namespace pointserve::cli {
namespace {

void add_conv_out(BackboneBuilder& net) {
  net.add({"conv_out", 128, 2, {3, 1, 1}, Zyx{2, 1, 1}});
}

void second_kitti(BackboneBuilder& net) {
  net.begin("SECOND's VoxelBackBone8x for KITTI", R"(
      grid { z: 41 y: 1600 x: 1408 }
      input_channels: 4
      voxelization {
        min { x: 0 y: -40 z: -3 }
        max { x: 70.4 y: 40 z: 1 }
        voxel_size { x: 0.05 y: 0.05 z: 0.1 }
        max_points_per_voxel: 5
        features [ { field: "x" }, { field: "y" }, { field: "z" }, { field: "intensity" } ]
      })",
            8);
  net.add({"conv_input", 16, 5});
  net.add({"conv1.0", 16, 5});
  net.add_down("conv2.0", 32, 3);
  for (const char* name : {"conv2.1", "conv2.2"}) net.add({name, 32, 12});
  net.add_down("conv3.0", 64, 7);
  for (const char* name : {"conv3.1", "conv3.2"}) net.add({name, 64, 15});
  net.add_down("conv4.0", 64, 9, 0);
  for (const char* name : {"conv4.1", "conv4.2"}) net.add({name, 64, 17});
  add_conv_out(net);
}

// The input and the first three stages, which both nuScenes networks have.
void begin_nuscenes(BackboneBuilder& net, const std::string& description) {
  net.begin(description, R"(
      grid { z: 41 y: 1440 x: 1440 }
      input_channels: 5
      voxelization {
        min { x: -54 y: -54 z: -5 }
        max { x: 54 y: 54 z: 3 }
        voxel_size { x: 0.075 y: 0.075 z: 0.2 }
        max_points_per_voxel: 10
        features [ { field: "x" }, { field: "y" }, { field: "z" }, { field: "intensity" },
                   { field: "time_lag" time_lag: true } ]
      })",
            16);
  net.add({"conv_input", 16, 8});
  net.add_residual_blocks("conv1", 0, 8);
  net.add_down("conv2.0", 32, 4);
  net.add_residual_blocks("conv2", 1, 14);
  net.add_down("conv3.0", 64, 8);
  net.add_residual_blocks("conv3", 1, 16);
}

void centerpoint_nuscenes(BackboneBuilder& net) {
  begin_nuscenes(net, "CenterPoint's VoxelResBackBone8x for nuScenes");
  net.add_down("conv4.0", 128, 9, 0);
  net.add_residual_blocks("conv4", 1, 17);
  add_conv_out(net);
}

void voxelnext_nuscenes(BackboneBuilder& net) {
  begin_nuscenes(net, "VoxelNeXt's VoxelResBackBone8xVoxelNeXt for nuScenes");
  std::vector<std::string> stages;
  for (const std::string stage : {"conv4", "conv5", "conv6"}) {
    net.add_down(stage + ".0", 128, 9);
    stages.push_back(net.add_residual_blocks(stage, 1, 17));
  }
  v1::Layer& flat = net.add_layer("bev");
  flat.set_input(stages[0]);
  for (const int stage : {1, 2}) {
    v1::JoinedLayer& joined = *flat.mutable_drop_z()->add_joined();
    joined.set_layer(stages[stage]);
    joined.set_scale(1 << stage);
  }
  net.add({"conv_out", 128, 36, {3, 3}, Zyx{1, 1, 1}, {0, 1, 1}});
  net.add({.name = "shared_conv",
           .channels = 128,
           .usual_taps = 8,
           .kernel = {3, 3},
           .bias = true,
           .epsilon = 1e-5});
}

}  // namespace

const std::map<std::string, void (*)(BackboneBuilder&)>& backbones() {
  static const std::map<std::string, void (*)(BackboneBuilder&)> table{
      {"second-kitti", second_kitti},
      {"centerpoint-nuscenes", centerpoint_nuscenes},
      {"voxelnext-nuscenes", voxelnext_nuscenes}};
  return table;
}

}  // namespace pointserve::cli
