#include "client/cli/backbone_builder.hpp"

#include <fmt/core.h>
#include <google/protobuf/text_format.h>

#include <cmath>
#include <utility>

namespace pointserve::cli {
namespace {

using safetensors::Shape;

constexpr const char* kModule = "backbone_3d.";

void assign(v1::Index3& index, const Zyx& zyx) {
  index.set_z(zyx[0]);
  index.set_y(zyx[1]);
  index.set_x(zyx[2]);
}

}  // namespace

void BackboneBuilder::begin(const std::string& description, const char* input, double scale) {
  if (!google::protobuf::TextFormat::ParseFromString(input, &folder_.model))
    throw std::logic_error("bad preset");
  folder_.model.set_format_version(1);
  folder_.model.set_description(description);
  channels_ = folder_.model.input_channels();
  scale_ = scale;
}

void BackboneBuilder::add_down(const std::string& name, uint64_t channels, double taps,
                               uint32_t padding_z) {
  add({name, channels, taps, {3, 3, 3}, Zyx{2, 2, 2}, {padding_z, 1, 1}});
}

std::string BackboneBuilder::add_residual_blocks(const std::string& stage, int first, double taps) {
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

v1::Layer& BackboneBuilder::add_layer(const std::string& name) {
  v1::Layer& layer = *folder_.model.add_layers();
  layer.set_name(name);
  return layer;
}

ModelFolder BackboneBuilder::finish(const std::string& provenance) {
  folder_.model.set_description(folder_.model.description() + ", " + provenance);
  v1::ModelOutput& output = *folder_.model.add_outputs();
  output.set_name("out");
  output.set_layer(last());
  return std::move(folder_);
}

std::string BackboneBuilder::want(const std::string& name, const Shape& shape, double low,
                                  double high) {
  const Wanted wanted{kModule + name, shape, low, high};
  folder_.weights[wanted.name] = supply_(wanted);
  return wanted.name;
}

v1::Convolution& BackboneBuilder::add(const Block& block, const std::string& module,
                                      const std::string& norm) {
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

}  // namespace pointserve::cli
