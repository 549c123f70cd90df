#include "server/models/model_folder.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <fstream>

#include "common/safetensors.hpp"
#include "pointserve/v1/model.pb.h"
#include "server/core/registry.hpp"
#include "server/frame/convert.hpp"
#include "server/frame/enums.hpp"

namespace pointserve::server {
namespace {

constexpr const char* kDescriptionFile = "model.txtpb";
constexpr const char* kWeightsFile = "weights.safetensors";
constexpr std::uint32_t kFormatVersion = 1;

struct FirstError : google::protobuf::io::ErrorCollector {
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int /*column*/, absl::string_view message) override {
#else
  void AddError(int line, int /*column*/, const std::string& message) override {
#endif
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
    require_printable(feature.field());
    voxelization.features.push_back(
        {feature.field(), feature.has_scale() ? feature.scale() : 1, feature.time_lag()});
  }
  voxelization.max_voxels = message.max_voxels();
  return voxelization;
}

Error wrong_shape(const std::string& name, const safetensors::Shape& shape,
                  const std::string& due) {
  return invalid(
      fmt::format("tensor '{}' has shape [{}], not [{}]", name, fmt::join(shape, ", "), due));
}

gpu::Reach reach_of(v1::ConvolutionKind kind) {
  // clang-format off
  switch (kind) {
    case v1::CONVOLUTION_KIND_SUBMANIFOLD: return gpu::Reach::kSubmanifold;
    case v1::CONVOLUTION_KIND_STRIDED: return gpu::Reach::kStrided;
    case v1::CONVOLUTION_KIND_TRANSPOSED: return gpu::Reach::kTransposed;
    case v1::CONVOLUTION_KIND_INVERSE: return gpu::Reach::kInverse;
    default: throw invalid("its kind must be submanifold, strided, transposed or inverse");
  }
  // clang-format on
}

template <class Message>
gpu::Window to_window(gpu::Reach reach, gpu::Index3 kernel, const Message& message) {
  return {reach, kernel, to_index(message.stride(), 1), to_index(message.padding()),
          to_index(message.dilation(), 1)};
}

class LayerReader {
 public:
  explicit LayerReader(safetensors::Reader& weights) : weights_(weights) {}

  gpu::LayerSpec read(const v1::Layer& layer) {
    require_printable(layer.name());
    gpu::LayerSpec spec{layer.name(), layer.input()};
    if (layer.has_convolution()) {
      const v1::Convolution& convolution = layer.convolution();
      const std::uint32_t channels =
          spec.kind.emplace<gpu::ConvolutionSpec>(read(convolution)).out_channels;
      if (!convolution.bias().empty()) spec.bias = per_channel(convolution.bias(), channels);
      read_ending(convolution, channels, spec);
    } else if (layer.has_elementwise()) {
      spec.kind = gpu::ElementwiseSpec{};
      read_ending(layer.elementwise(), std::nullopt, spec);
    } else if (layer.has_pooling()) {
      spec.kind = read(layer.pooling());
    } else if (layer.has_concatenation()) {
      const auto& names = layer.concatenation().layers();
      spec.kind = gpu::ConcatenationSpec{{names.begin(), names.end()}};
    } else if (layer.has_drop_z()) {
      auto& joined = spec.kind.emplace<gpu::DropZSpec>().joined;
      for (const v1::JoinedLayer& other : layer.drop_z().joined()) {
        joined.push_back({other.layer(), narrow(std::max(other.scale(), 1U))});
      }
    } else {
      throw invalid("it has no kind, such as convolution or pooling");
    }
    return spec;
  }

 private:
  gpu::ConvolutionSpec read(const v1::Convolution& message) {
    safetensors::Tensor weight = weights_.read(message.weight());
    safetensors::Shape& shape = weight.shape;
    if (shape.size() != 2 && shape.size() != 4 && shape.size() != 5) {
      throw wrong_shape(message.weight(), shape, "Cout, kz, ky, kx, Cin");
    }
    shape.insert(shape.begin() + 1, 5 - shape.size(), 1);
    const gpu::Index3 kernel{narrow(shape[3]), narrow(shape[2]), narrow(shape[1])};
    gpu::ConvolutionSpec spec{to_window(reach_of(message.kind()), kernel, message),
                              static_cast<std::uint32_t>(narrow(shape[4])),
                              static_cast<std::uint32_t>(narrow(shape[0])),
                              std::move(weight.values), message.inverse_of()};
    if (spec.inverse_of.empty() == (spec.window.reach == gpu::Reach::kInverse)) {
      throw invalid("an inverse layer needs inverse_of, and no other kind takes it");
    }
    if (message.has_output_grid()) spec.output_grid = to_index(message.output_grid(), 1);
    return spec;
  }

  static gpu::PoolingSpec read(const v1::Pooling& message) {
    if (message.kind() != v1::POOLING_KIND_MAX && message.kind() != v1::POOLING_KIND_AVERAGE) {
      throw invalid("its kind must be max or average");
    }
    const auto reach = message.submanifold() ? gpu::Reach::kSubmanifold : gpu::Reach::kStrided;
    return {to_window(reach, to_index(message.kernel(), 1), message),
            message.kind() == v1::POOLING_KIND_MAX ? gpu::Pool::kMax : gpu::Pool::kAverage};
  }

  template <class Message>
  void read_ending(const Message& message, std::optional<std::uint32_t> channels,
                   gpu::LayerSpec& spec) {
    if (message.has_batch_norm()) {
      const auto part = [&](const char* suffix) {
        return per_channel(message.batch_norm().prefix() + suffix, channels);
      };
      spec.batch_norm = {part(".weight"), part(".bias"), part(".running_mean"),
                         part(".running_var"), message.batch_norm().epsilon()};
    }
    spec.residual = message.residual();
    const v1::Activation activation = known("activation", message.activation());
    if ((activation == v1::ACTIVATION_LEAKY_RELU) != (message.negative_slope() != 0)) {
      throw invalid("a leaky ReLU needs negative_slope, and no other activation takes it");
    }
    if (activation != v1::ACTIVATION_UNSPECIFIED) {
      spec.negative_slope = static_cast<float>(message.negative_slope());
    }
  }

  // Where the channels are not known yet, the engine checks them.
  std::vector<float> per_channel(const std::string& name, std::optional<std::uint32_t> channels) {
    safetensors::Tensor tensor = weights_.read(name);
    const std::uint64_t due = channels.value_or(tensor.values.size());
    if (tensor.shape == safetensors::Shape{due}) return std::move(tensor.values);
    throw wrong_shape(name, tensor.shape, std::to_string(due));
  }

  safetensors::Reader& weights_;
};

}  // namespace

bool is_model_folder(const std::filesystem::path& folder) {
  return blaming_the_file([&] { return std::filesystem::exists(folder / kDescriptionFile); });
}

ModelFolder read_model_folder(const std::filesystem::path& folder) {
  const v1::Model model = parse(folder / kDescriptionFile);
  auto weights = blaming_the_file([&] { return safetensors::Reader(folder / kWeightsFile); });
  gpu::NetworkSpec network{.input_channels = model.input_channels()};
  if (model.has_grid()) network.grid = to_index(model.grid());
  if (model.has_voxelization()) network.voxelization = to_voxelization(model.voxelization());
  for (const v1::Layer& layer : model.layers()) {
    within(fmt::format("layer '{}'", layer.name()), [&] {
      network.layers.push_back(blaming_the_file([&] { return LayerReader(weights).read(layer); }));
    });
  }
  for (const v1::ModelOutput& output : model.outputs()) {
    require_printable(output.name());
    network.outputs.push_back({output.name(), output.layer(), output.dense()});
  }
  return {model.description(), std::move(network)};
}

}  // namespace pointserve::server
