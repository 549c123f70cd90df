#include "server/models/model_folder.hpp"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <fstream>

#include "common/safetensors.hpp"
#include "pointserve/v1/model.pb.h"
#include "server/frame/convert.hpp"

namespace pointserve::server {
namespace {

constexpr const char* kDescriptionFile = "model.txtpb";
constexpr const char* kWeightsFile = "weights.safetensors";
constexpr std::uint32_t kFormatVersion = 1;

struct FirstError : google::protobuf::io::ErrorCollector {
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }

  std::string text;
};

v1::Model parse(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw invalid(fmt::format("{} cannot be read", path.string()));
  google::protobuf::io::IstreamInputStream stream(&file);
  google::protobuf::TextFormat::Parser parser;
  FirstError error;
  parser.RecordErrorsTo(&error);
  v1::Model model;
  const bool parsed = parser.Parse(&stream, &model);
  // Another version is the likelier cause of a field that is not known.
  if (model.format_version() != kFormatVersion && (parsed || model.format_version() != 0)) {
    throw invalid(fmt::format("{} has format_version {}, but this server reads {}",
                              kDescriptionFile, model.format_version(), kFormatVersion));
  }
  if (!parsed) throw invalid(fmt::format("{}, {}", kDescriptionFile, error.text));
  return model;
}

// A size too large for the type stays too large for the engine, which refuses it.
std::int32_t narrow(std::uint64_t size) {
  return static_cast<std::int32_t>(std::min<std::uint64_t>(size, INT32_MAX));
}

gpu::Index3 to_index(const v1::Index3& index, std::uint32_t at_least = 0) {
  return {narrow(std::max(index.x(), at_least)), narrow(std::max(index.y(), at_least)),
          narrow(std::max(index.z(), at_least))};
}

gpu::Voxelization to_voxelization(const v1::Voxelization& message) {
  gpu::Voxelization voxelization{to_vector(message.min()), to_vector(message.max()),
                                 to_vector(message.voxel_size()), message.max_points_per_voxel()};
  for (const v1::InputFeature& feature : message.features()) {
    voxelization.features.push_back({feature.field(), feature.has_scale() ? feature.scale() : 1});
  }
  return voxelization;
}

Error wrong_shape(const std::string& name, const safetensors::Shape& shape,
                  const std::string& due) {
  return invalid(
      fmt::format("tensor '{}' has shape [{}], not [{}]", name, fmt::join(shape, ", "), due));
}

gpu::ConvolutionSpec to_convolution(const v1::Layer& layer, safetensors::Reader& weights) {
  const v1::Convolution& convolution = layer.convolution();
  if (convolution.kind() != v1::CONVOLUTION_KIND_SUBMANIFOLD &&
      convolution.kind() != v1::CONVOLUTION_KIND_STRIDED) {
    throw invalid("it must be a convolution whose kind is submanifold or strided");
  }
  if (!v1::Activation_IsValid(convolution.activation())) throw invalid("its activation is unknown");
  safetensors::Tensor weight = weights.read(convolution.weight());
  const safetensors::Shape& shape = weight.shape;
  if (shape.size() != 5) throw wrong_shape(convolution.weight(), shape, "Cout, kz, ky, kx, Cin");
  const auto per_channel = [&](const std::string& name) {
    safetensors::Tensor tensor = weights.read(name);
    if (tensor.shape == safetensors::Shape{shape[0]}) return std::move(tensor.values);
    throw wrong_shape(name, tensor.shape, std::to_string(shape[0]));
  };

  gpu::ConvolutionSpec spec{
      .name = layer.name(),
      .input = layer.input(),
      .window = {.submanifold = convolution.kind() == v1::CONVOLUTION_KIND_SUBMANIFOLD,
                 .kernel = {narrow(shape[3]), narrow(shape[2]), narrow(shape[1])},
                 .stride = to_index(convolution.stride(), 1),
                 .padding = to_index(convolution.padding()),
                 .dilation = to_index(convolution.dilation(), 1)},
      .in_channels = static_cast<std::uint32_t>(narrow(shape[4])),
      .out_channels = static_cast<std::uint32_t>(narrow(shape[0])),
      .weight = std::move(weight.values),
      .relu = convolution.activation() == v1::ACTIVATION_RELU};
  if (!convolution.bias().empty()) spec.bias = per_channel(convolution.bias());
  if (convolution.has_batch_norm()) {
    const std::string& prefix = convolution.batch_norm().prefix();
    spec.batch_norm = {per_channel(prefix + ".weight"), per_channel(prefix + ".bias"),
                       per_channel(prefix + ".running_mean"), per_channel(prefix + ".running_var"),
                       convolution.batch_norm().epsilon()};
  }
  return spec;
}

}  // namespace

bool is_model_folder(const std::filesystem::path& folder) {
  return std::filesystem::exists(folder / kDescriptionFile);
}

ModelFolder read_model_folder(const std::filesystem::path& folder) {
  const v1::Model model = parse(folder / kDescriptionFile);
  safetensors::Reader weights(folder / kWeightsFile);
  gpu::NetworkSpec network{.grid = to_index(model.grid()),
                           .input_channels = model.input_channels()};
  if (model.has_voxelization()) network.voxelization = to_voxelization(model.voxelization());
  for (const v1::Layer& layer : model.layers()) {
    within(fmt::format("layer '{}'", layer.name()),
           [&] { network.layers.push_back(to_convolution(layer, weights)); });
  }
  for (const v1::ModelOutput& output : model.outputs()) {
    network.outputs.push_back({output.name(), output.layer()});
  }
  return {model.description(), std::move(network)};
}

}  // namespace pointserve::server
