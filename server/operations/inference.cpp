#include "gpu/sparse/inference.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gpu/runtime/error.hpp"
#include "server/core/error.hpp"
#include "server/frame/convert.hpp"
#include "server/frame/enums.hpp"
#include "server/frame/tensors.hpp"
#include "server/models/models.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

constexpr std::uint32_t kCoordinates = 4;

gpu::Precision precision_of(const v1::InferRequest& request) {
  const bool fp32 = known("precision", request.precision()) == v1::PRECISION_FP32;
  return fp32 ? gpu::Precision::kFp32 : gpu::Precision::kFp16;
}

struct DeclaredSweep {
  const FrameCloud* cloud;
  std::optional<gpu::Pose> pose;
};

void add_time_lags(gpu::Sweeps& sweeps) {
  std::vector<gpu::Stamp> stamps;
  for (const gpu::Sweep& sweep : sweeps) {
    const gpu::ScanTime& time = sweep.cloud.time;
    if (sweeps.size() > 1 && (!time.stamp || time.restamp)) {
      throw invalid(fmt::format(
          "sweep {} has no stamp, from which its time lag would come{}", stamps.size(),
          time.restamp
              ? ", until it is deskewed; do that in an earlier request, and keep it resident"
              : ""));
    }
    stamps.push_back(time.stamp.value_or(0));
  }
  const gpu::Stamp newest = std::ranges::max(stamps);
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    sweeps[i].time_lag = gpu::seconds_between(stamps[i], newest);
  }
}

class Inference final : public Operation {
 public:
  Inference(const v1::InferRequest& request, const Context& context)
      : model_(context.models.find(request.model())),
        options_{precision_of(request), request.dense()},
        has_sweeps_(request.has_sweeps()),
        outlet_(context.outlet("delivery", request.delivery())) {
    if (request.has_voxels()) {
      declare(request.voxels(), context.inputs);
    } else if (has_sweeps_) {
      declare(request.sweeps(), context);
    } else {
      sweeps_.push_back({&context.cloud("cloud", request.cloud())});
    }
  }

  void issue(gpu::Executor& executor) override {
    inference_.emplace(executor, model_->network, input(), options_);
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
      const std::uint32_t rows = executor.read(output.rows);
      const auto add = [&](v1::Tensor& tensor, v1::ScalarType type,
                           std::initializer_list<std::int64_t> shape) {
        tensor.set_type(type);
        tensor.mutable_shape()->Assign(shape.begin(), shape.end());
        outlet_.describe(executor, array++, *tensor.mutable_buffer(), parcel);
      };
      if (output.dense()) {
        const auto [x, y, z] = output.grid.size;
        add(*named.mutable_dense(), v1::SCALAR_TYPE_FLOAT32, {rows, output.channels, z, y, x});
      } else {
        v1::SparseTensor& sparse = *named.mutable_tensor();
        add(*sparse.mutable_coords(), v1::SCALAR_TYPE_INT32, {rows, kCoordinates});
        add(*sparse.mutable_features(), v1::SCALAR_TYPE_FLOAT32, {rows, output.channels});
      }
    }
    describe_work(executor, response);
  }

 private:
  void describe_work(const gpu::Executor& executor, v1::InferResponse& response) const {
    const gpu::InferenceReport work = inference_->report(executor);
    response.set_voxels(work.voxels);
    response.set_dropped_voxels(work.dropped_voxels);
    for (std::size_t i = 0; i < work.sites.size(); ++i) {
      v1::LayerReport& layer = *response.add_layers();
      layer.set_name(model_->network.layers()[i].name);
      layer.set_sites(work.sites[i]);
      layer.set_pairs(work.pairs[i]);
    }
    response.set_precision(work.precision == gpu::Precision::kFp16 ? v1::PRECISION_FP16
                                                                   : v1::PRECISION_FP32);
    response.set_fp16_overflow(work.fp16_overflow);

    std::uint64_t points = 0;
    for (const DeclaredSweep& sweep : sweeps_) points += executor.read(sweep.cloud->get().size);
    response.set_compute_bound_ms(
        1e3 * gpu::bound_seconds(model_->bounds, work.voxels, points).value_or(0));
  }

  gpu::Inference::Input input() const {
    if (voxels_) return *voxels_;
    gpu::Sweeps sweeps;
    for (const DeclaredSweep& sweep : sweeps_) sweeps.push_back({sweep.cloud->get(), sweep.pose});
    if (has_sweeps_) add_time_lags(sweeps);
    return sweeps;
  }

  void declare(const v1::Sweeps& sweeps, const Context& context) {
    gpu::require_between("the number of sweeps", sweeps.sweeps_size(), 1, gpu::kMaxSweeps);
    for (const v1::Sweep& sweep : sweeps.sweeps()) {
      within(fmt::format("sweep {}", sweeps_.size()), [&] {
        DeclaredSweep& declared =
            sweeps_.emplace_back(DeclaredSweep{&context.cloud("cloud", sweep.cloud())});
        if (sweep.has_pose()) declared.pose = to_pose(sweep.pose(), "pose");
      });
    }
  }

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
      if (!output.dense()) arrays.push_back({output.coords, output.rows, sizeof(gpu::Site)});
      arrays.push_back({output.features, output.rows, output.row_values() * sizeof(float)});
    }
    outlet_.send(executor, arrays);
  }

  std::shared_ptr<const Model> model_;
  gpu::InferenceOptions options_;
  bool has_sweeps_;
  Outlet outlet_;
  std::vector<DeclaredSweep> sweeps_;  // Or the one cloud.
  std::optional<gpu::VoxelTensors> voxels_;
  std::optional<gpu::Inference> inference_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const v1::InferRequest& request, const Context& context) {
  return std::make_unique<Inference>(request, context);
}

}  // namespace pointserve::server
