#include "client/cli/presets.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <random>

#include "client/cli/backbones.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;
using google::protobuf::TextFormat;
using safetensors::Tensor;

ModelFolder build(const std::string& preset, const std::string& provenance, Supply supply) {
  if (!backbones().contains(preset)) {
    io::fail("there is no preset '{}'; choose from: {}", preset, fmt::join(preset_names(), " "));
  }
  BackboneBuilder net(std::move(supply));
  backbones().at(preset)(net);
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
  for (const auto& [name, preset] : backbones()) names.push_back(name);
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
  std::string text;
  TextFormat::PrintToString(contents.model, &text);

  const io::Staged staged(folder);
  staged.add("model.txtpb",
             "# proto-file: pointserve/v1/model.proto\n# proto-message: Model\n\n" + text);
  staged.add("weights.safetensors", safetensors::serialize(contents.weights));
  staged.commit();
}

}  // namespace pointserve::cli
