#include "client/cli/presets.hpp"

#include <fmt/format.h>
#include <google/protobuf/text_format.h>

#include <array>
#include <cmath>
#include <random>

#include "client/io/error.hpp"
#include "client/io/file.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;
using google::protobuf::TextFormat;
using safetensors::Shape;
using safetensors::Tensor;
using Zyx = std::array<uint32_t, 3>;

// A convolution without bias, BatchNorm and ReLU: modules 0, 1 and 2 of a Sequential.
struct Block {
  std::string name;
  uint64_t channels;
  double usual_taps;  // how many of the kernel's taps meet a site, in a lidar scan
  Zyx stride{1, 1, 1};
  Zyx padding{1, 1, 1};
  Zyx kernel{3, 3, 3};
};

struct Preset {
  std::string input;   // the Model's fields that describe its input, as text
  double input_scale;  // the root mean square of the input features
  std::vector<Block> blocks;
};

const std::map<std::string, Preset>& presets() {
  static const std::map<std::string, Preset> table{
      {"second-kitti",
       {R"(description: "SECOND's VoxelBackBone8x for KITTI"
           grid { z: 41 y: 1600 x: 1408 }
           input_channels: 4
           voxelization {
             min { x: 0 y: -40 z: -3 }
             max { x: 70.4 y: 40 z: 1 }
             voxel_size { x: 0.05 y: 0.05 z: 0.1 }
             max_points_per_voxel: 5
             features [ { field: "x" }, { field: "y" }, { field: "z" }, { field: "intensity" } ]
           })",
        8,
        {
            {"conv_input", 16, 5},
            {"conv1.0", 16, 5},
            {"conv2.0", 32, 3, {2, 2, 2}},
            {"conv2.1", 32, 12},
            {"conv2.2", 32, 12},
            {"conv3.0", 64, 7, {2, 2, 2}},
            {"conv3.1", 64, 15},
            {"conv3.2", 64, 15},
            {"conv4.0", 64, 9, {2, 2, 2}, {0, 1, 1}},
            {"conv4.1", 64, 17},
            {"conv4.2", 64, 17},
            {"conv_out", 128, 2, {2, 1, 1}, {0, 0, 0}, {3, 1, 1}},
        }}},
  };
  return table;
}

const Preset& find_preset(const std::string& name) {
  if (!presets().contains(name)) {
    io::fail("there is no preset '{}'; choose from: {}", name, fmt::join(preset_names(), " "));
  }
  return presets().at(name);
}

void assign(v1::Index3& index, const Zyx& zyx) {
  index.set_z(zyx[0]);
  index.set_y(zyx[1]);
  index.set_x(zyx[2]);
}

v1::Layer describe(const Block& block) {
  v1::Layer layer;
  layer.set_name(block.name);
  v1::Convolution& convolution = *layer.mutable_convolution();
  convolution.set_kind(v1::CONVOLUTION_KIND_SUBMANIFOLD);
  if (block.stride != Zyx{1, 1, 1}) {
    convolution.set_kind(v1::CONVOLUTION_KIND_STRIDED);
    assign(*convolution.mutable_stride(), block.stride);
    assign(*convolution.mutable_padding(), block.padding);
  }
  convolution.set_weight(fmt::format("backbone_3d.{}.0.weight", block.name));
  convolution.mutable_batch_norm()->set_prefix(fmt::format("backbone_3d.{}.1", block.name));
  convolution.mutable_batch_norm()->set_epsilon(1e-3);
  convolution.set_activation(v1::ACTIVATION_RELU);
  return layer;
}

// A tensor that the network needs, and the range of values that would suit it untrained.
struct Wanted {
  std::string name;
  Shape shape;
  double low;
  double high;
};

template <typename Supply>
ModelFolder build(const Preset& preset, const std::string& provenance, Supply supply) {
  ModelFolder folder;
  v1::Model& model = folder.model;
  if (!TextFormat::ParseFromString(preset.input, &model)) throw std::logic_error("bad preset");
  model.set_format_version(1);
  model.set_description(model.description() + ", " + provenance);

  uint64_t inputs = model.input_channels();
  double input_scale = preset.input_scale;
  for (const Block& block : preset.blocks) {
    const v1::Convolution& convolution = (*model.add_layers() = describe(block)).convolution();
    const std::string& norm = convolution.batch_norm().prefix();
    const auto [kz, ky, kx] = block.kernel;
    // He's initialisation, over the taps that are in use rather than the whole kernel.
    const double bound = std::sqrt(6 / (block.usual_taps * inputs)) / input_scale;
    for (const Wanted& wanted : {
             Wanted{convolution.weight(), {block.channels, kz, ky, kx, inputs}, -bound, bound},
             Wanted{norm + ".weight", {block.channels}, 0.7, 1.3},
             Wanted{norm + ".bias", {block.channels}, -0.1, 0.3},
             Wanted{norm + ".running_mean", {block.channels}, -0.2, 0.2},
             Wanted{norm + ".running_var", {block.channels}, 0.6, 1.6},
         }) {
      folder.weights[wanted.name] = supply(wanted);
    }
    inputs = block.channels;
    input_scale = 1;
  }
  v1::ModelOutput& output = *model.add_outputs();
  output.set_name("out");
  output.set_layer(preset.blocks.back().name);
  return folder;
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
  return build(find_preset(preset), provenance, [&](const Wanted& wanted) {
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
  return build(find_preset(preset), provenance, [&](const Wanted& wanted) {
    size_t size = 1;
    for (const uint64_t extent : wanted.shape) size *= extent;
    Tensor tensor{wanted.shape, std::vector<float>(size)};
    std::uniform_real_distribution uniform(wanted.low, wanted.high);
    for (float& value : tensor.values) value = static_cast<float>(uniform(random));
    return tensor;
  });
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
