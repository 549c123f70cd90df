#include "gpu/sparse/inference.hpp"

#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/frame/tensors.hpp"
#include "server/models/models.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

constexpr std::uint32_t kCoordinates = 4;

gpu::Precision precision_of(const v1::InferRequest& request) {
  if (!v1::Precision_IsValid(request.precision())) {
    throw invalid(
        fmt::format("precision {} is not known to this server", int{request.precision()}));
  }
  return request.precision() == v1::PRECISION_FP32 ? gpu::Precision::kFp32 : gpu::Precision::kFp16;
}

void describe(v1::ScalarType type, std::uint32_t rows, std::uint32_t columns, v1::Tensor& tensor) {
  tensor.set_type(type);
  tensor.add_shape(rows);
  tensor.add_shape(columns);
}

class Inference final : public Operation {
 public:
  Inference(const v1::InferRequest& request, const Context& context)
      : model_(context.models.find(request.model())),
        precision_(precision_of(request)),
        outlet_(within("delivery", [&] { return Outlet(request.delivery(), context.caller); })) {
    if (request.has_voxels()) {
      declare(request.voxels(), context.inputs);
    } else {
      cloud_ = &context.cloud("cloud", request.cloud());
    }
  }

  void issue(gpu::Executor& executor) override {
    using Input = gpu::Inference::Input;
    inference_.emplace(executor, model_->network, cloud_ ? Input(cloud_->get()) : Input(*voxels_),
                       precision_);
    send_outputs(executor);
  }

  bool issue_again(gpu::Executor& executor) override {
    if (!inference_->rerun_if_needed(executor)) return outlet_.send_again_if_needed(executor);
    send_outputs(executor);
    return true;
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    v1::InferResponse& response = *result.mutable_infer();
    std::size_t array = 0;
    for (const gpu::InferenceOutput& output : inference_->outputs()) {
      v1::NamedTensor& named = *response.add_outputs();
      named.set_name(output.name);
      v1::Tensor& coords = *named.mutable_tensor()->mutable_coords();
      v1::Tensor& features = *named.mutable_tensor()->mutable_features();
      describe(v1::SCALAR_TYPE_INT32, executor.read(output.sites), kCoordinates, coords);
      describe(v1::SCALAR_TYPE_FLOAT32, executor.read(output.sites), output.channels, features);
      outlet_.describe(executor, array++, *coords.mutable_buffer(), parcel);
      outlet_.describe(executor, array++, *features.mutable_buffer(), parcel);
    }

    const gpu::InferenceReport work = inference_->report(executor);
    response.set_voxels(work.voxels);
    for (std::size_t i = 0; i < work.sites.size(); ++i) {
      v1::LayerReport& layer = *response.add_layers();
      layer.set_name(model_->network.layers()[i].name);
      layer.set_sites(work.sites[i]);
    }
    response.set_precision(work.precision == gpu::Precision::kFp16 ? v1::PRECISION_FP16
                                                                   : v1::PRECISION_FP32);
    response.set_fp16_overflow(work.fp16_overflow);
  }

 private:
  void declare(const v1::SparseTensor& tensor, Inputs& inputs) {
    const v1::ScalarType type = tensor.features().type();
    if (tensor.coords().type() != v1::SCALAR_TYPE_INT32 ||
        (type != v1::SCALAR_TYPE_FLOAT32 && type != v1::SCALAR_TYPE_FLOAT16)) {
      throw invalid("voxels: coords must be int32, and features float32 or float16");
    }
    const std::uint64_t rows = tensor.coords().shape().empty() ? 0 : tensor.coords().shape(0);
    const std::uint32_t channels = model_->input_channels();
    const InputBytes* coords = within("voxels.coords", [&] {
      return &matrix_bytes(tensor.coords(), rows, kCoordinates, inputs);
    });
    const InputBytes* features = within("voxels.features", [&] {
      return &matrix_bytes(tensor.features(), rows, channels, inputs);
    });
    inputs.on_upload([=, this](gpu::Executor& executor) {
      voxels_ = gpu::upload_voxels(executor, coords->gathered, features->gathered,
                                   static_cast<gpu::ScalarType>(type), channels);
    });
  }

  void send_outputs(gpu::Executor& executor) {
    std::vector<DeviceArray> arrays;
    for (const gpu::InferenceOutput& output : inference_->outputs()) {
      arrays.push_back({output.coords, output.sites, sizeof(gpu::Site)});
      arrays.push_back({output.features, output.sites, output.channels * sizeof(float)});
    }
    outlet_.send(executor, arrays);
  }

  std::shared_ptr<const Model> model_;
  gpu::Precision precision_;
  Outlet outlet_;
  const FrameCloud* cloud_ = nullptr;
  std::optional<gpu::VoxelTensors> voxels_;
  std::optional<gpu::Inference> inference_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::InferRequest& request, const Context& context) {
  return std::make_unique<Inference>(request, context);
}

}  // namespace pointserve::server
