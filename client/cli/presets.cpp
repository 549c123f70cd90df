#include "client/cli/presets.hpp"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include <array>
#include <cmath>
#include <functional>
#include <optional>
#include <random>
#include <utility>

#include "common/io/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;
using google::protobuf::TextFormat;
using safetensors::Shape;
using safetensors::Tensor;
using Zyx = std::array<uint32_t, 3>;

constexpr const char* kModule = "backbone_3d.";

// A tensor that the network needs, and the range of values that would suit it untrained.
struct Wanted {
  std::string name;
  Shape shape;
  double low;
  double high;
};

using Supply = std::function<Tensor(const Wanted&)>;

// A convolution, BatchNorm and ReLU.
struct Block {
  std::string name;
  uint64_t channels;
  double usual_taps;  // how many of the kernel's taps meet a site, in a lidar scan
  Shape kernel{3, 3, 3};
  std::optional<Zyx> stride;  // none for a submanifold layer
  Zyx padding{};
  bool bias = false;
  double epsilon = 1e-3;
};

void assign(v1::Index3& index, const Zyx& zyx) {
  index.set_z(zyx[0]);
  index.set_y(zyx[1]);
  index.set_x(zyx[2]);
}

// Appends layers, whose tensors have the names of OpenPCDet's modules.
class Builder {
 public:
  explicit Builder(Supply supply) : supply_(std::move(supply)) {}

  // `input` is the Model's fields that describe it, as text; `scale` is its root mean square.
  void begin(const std::string& description, const char* input, double scale) {
    if (!TextFormat::ParseFromString(input, &folder_.model)) throw std::logic_error("bad preset");
    folder_.model.set_format_version(1);
    folder_.model.set_description(description);
    channels_ = folder_.model.input_channels();
    scale_ = scale;
  }

  // Modules 0 and 1 of a Sequential.
  void add(const Block& block) { add(block, block.name + ".0", block.name + ".1"); }

  void add_down(const std::string& name, uint64_t channels, double taps, uint32_t padding_z = 1) {
    add({name, channels, taps, {3, 3, 3}, Zyx{2, 2, 2}, {padding_z, 1, 1}});
  }

  // Two SparseBasicBlocks, numbered from `first`. Returns the name of the last layer.
  std::string add_residual_blocks(const std::string& stage, int first, double taps) {
    for (const int index : {first, first + 1}) {
      const std::string skipped = last();
      const std::string block = fmt::format("{}.{}.", stage, index);
      add({.name = block + "conv1", .channels = channels_, .usual_taps = taps, .bias = true},
          block + "conv1", block + "bn1");
      scale_ = 4;  // A weak branch, so that the sums do not grow from block to block.
      add({.name = block + "conv2", .channels = channels_, .usual_taps = taps, .bias = true},
          block + "conv2", block + "bn2")
          .set_residual(skipped);
    }
    return last();
  }

  v1::Layer& add_layer(const std::string& name) {
    v1::Layer& layer = *folder_.model.add_layers();
    layer.set_name(name);
    return layer;
  }

  ModelFolder finish(const std::string& provenance) {
    folder_.model.set_description(folder_.model.description() + ", " + provenance);
    v1::ModelOutput& output = *folder_.model.add_outputs();
    output.set_name("out");
    output.set_layer(last());
    return std::move(folder_);
  }

 private:
  const std::string& last() const { return folder_.model.layers().rbegin()->name(); }

  std::string want(const std::string& name, const Shape& shape, double low, double high) {
    const Wanted wanted{kModule + name, shape, low, high};
    folder_.weights[wanted.name] = supply_(wanted);
    return wanted.name;
  }

  v1::Convolution& add(const Block& block, const std::string& module, const std::string& norm) {
    v1::Convolution& convolution = *add_layer(block.name).mutable_convolution();
    convolution.set_kind(v1::CONVOLUTION_KIND_SUBMANIFOLD);
    if (block.stride) {
      convolution.set_kind(v1::CONVOLUTION_KIND_STRIDED);
      assign(*convolution.mutable_stride(), *block.stride);
      assign(*convolution.mutable_padding(), block.padding);
    }
    Shape shape = block.kernel;
    shape.insert(shape.begin(), block.channels);
    shape.push_back(channels_);
    // He's initialisation, over the taps that are in use rather than the whole kernel.
    const double bound = std::sqrt(6 / (block.usual_taps * channels_)) / std::exchange(scale_, 1);
    convolution.set_weight(want(module + ".weight", shape, -bound, bound));
    channels_ = block.channels;
    if (block.bias) convolution.set_bias(want(module + ".bias", {channels_}, -0.1, 0.1));
    want(norm + ".weight", {channels_}, 0.7, 1.3);
    want(norm + ".bias", {channels_}, -0.1, 0.3);
    want(norm + ".running_mean", {channels_}, -0.2, 0.2);
    want(norm + ".running_var", {channels_}, 0.6, 1.6);
    convolution.mutable_batch_norm()->set_prefix(kModule + norm);
    convolution.mutable_batch_norm()->set_epsilon(block.epsilon);
    convolution.set_activation(v1::ACTIVATION_RELU);
    return convolution;
  }

  Supply supply_;
  ModelFolder folder_;
  uint64_t channels_ = 0;
  double scale_ = 1;  // of the next layer's input
};

void add_conv_out(Builder& net) {
  net.add({"conv_out", 128, 2, {3, 1, 1}, Zyx{2, 1, 1}});
}

void second_kitti(Builder& net) {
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
void begin_nuscenes(Builder& net, const std::string& description) {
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

void centerpoint_nuscenes(Builder& net) {
  begin_nuscenes(net, "CenterPoint's VoxelResBackBone8x for nuScenes");
  net.add_down("conv4.0", 128, 9, 0);
  net.add_residual_blocks("conv4", 1, 17);
  add_conv_out(net);
}

void voxelnext_nuscenes(Builder& net) {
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

const std::map<std::string, void (*)(Builder&)>& presets() {
  static const std::map<std::string, void (*)(Builder&)> table{
      {"second-kitti", second_kitti},
      {"centerpoint-nuscenes", centerpoint_nuscenes},
      {"voxelnext-nuscenes", voxelnext_nuscenes}};
  return table;
}

ModelFolder build(const std::string& preset, const std::string& provenance, Supply supply) {
  if (!presets().contains(preset)) {
    io::fail("there is no preset '{}'; choose from: {}", preset, fmt::join(preset_names(), " "));
  }
  Builder net(std::move(supply));
  presets().at(preset)(net);
  return net.finish(provenance);
}

// From spconv 1.x's [kz, ky, kx, Cin, Cout].
Tensor with_last_axis_first(const Tensor& tensor) {
  Tensor result = tensor;
  std::rotate(result.shape.begin(), result.shape.end() - 1, result.shape.end());
  const size_t outputs = tensor.shape.back();
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    result.values[i % outputs * (tensor.values.size() / outputs) + i / outputs] = tensor.values[i];
  }
  return result;
}

}  // namespace

std::vector<std::string> preset_names() {
  std::vector<std::string> names;
  for (const auto& [name, preset] : presets()) names.push_back(name);
  return names;
}

ModelFolder import_preset(const std::string& preset, const fs::path& state_dict) {
  safetensors::Reader reader(state_dict);
  const std::string provenance = "with the weights of " + state_dict.filename().string();
  return build(preset, provenance, [&](const Wanted& wanted) {
    Tensor tensor = reader.read(wanted.name);
    if (tensor.shape == wanted.shape) return tensor;
    if (tensor.shape.size() == wanted.shape.size()) {
      Tensor converted = with_last_axis_first(tensor);
      if (converted.shape == wanted.shape) return converted;
    }
    io::fail("{}: tensor '{}' has shape [{}], but {} needs [{}]", state_dict.string(), wanted.name,
             fmt::join(tensor.shape, ", "), preset, fmt::join(wanted.shape, ", "));
  });
}

ModelFolder random_preset(const std::string& preset, uint64_t seed) {
  std::mt19937_64 random(seed);
  const std::string provenance = fmt::format("with random weights (seed {}), untrained", seed);
  return build(preset, provenance, [&](const Wanted& wanted) {
    size_t size = 1;
    for (const uint64_t extent : wanted.shape) size *= extent;
    Tensor tensor{wanted.shape, std::vector<float>(size)};
    std::uniform_real_distribution uniform(wanted.low, wanted.high);
    for (float& value : tensor.values) value = static_cast<float>(uniform(random));
    return tensor;
  });
}

std::string assumed_voxelization(const v1::Model& model) {
  const auto show = [](const v1::Vector3& v) {
    return fmt::format("{}, {}, {}", v.x(), v.y(), v.z());
  };
  const v1::Voxelization& grid = model.voxelization();
  return fmt::format(
      "these weights must have been trained on voxels of {} from {} to {}, which they do not "
      "record; to take the grid from the training YAML, use `python -m pointserve.export "
      "openpcdet`",
      show(grid.voxel_size()), show(grid.min()), show(grid.max()));
}

void write_model(const fs::path& folder, const ModelFolder& contents) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    io::fail("{} already exists; remove it or name another folder", folder.string());
  }
  std::string text;
  TextFormat::PrintToString(contents.model, &text);

  const io::Staged staged(folder);
  fs::create_directories(staged.destination().parent_path());
  staged.add("model.txtpb",
             "# proto-file: pointserve/v1/model.proto\n# proto-message: Model\n\n" + text);
  staged.add("weights.safetensors", safetensors::serialize(contents.weights));
  staged.commit();
}

}  // namespace pointserve::cli
