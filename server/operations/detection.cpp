#include "gpu/image/features.hpp"
#include "server/core/error.hpp"
#include "server/frame/enums.hpp"
#include "server/operations/operation.hpp"

namespace pointserve::server {
namespace {

using Request = v1::DetectFeaturesRequest;

constexpr std::uint32_t kDefaultCellSize = 32;

std::optional<gpu::CellLimit> cells_of(const Request& request) {
  if (request.has_max_per_cell()) {
    return {
        {request.has_cell_size() ? request.cell_size() : kDefaultCellSize, request.max_per_cell()}};
  }
  if (request.has_cell_size()) throw invalid("cell_size needs max_per_cell");
  return std::nullopt;
}

gpu::FastOptions fast_options(const Request& request) {
  if (request.has_levels() || request.has_scale_factor()) {
    throw invalid("levels and scale_factor are for ORB; FAST has no pyramid");
  }
  gpu::FastOptions options{.suppress = !request.no_suppression(), .cells = cells_of(request)};
  if (request.has_threshold()) options.threshold = request.threshold();
  if (request.has_max_features()) options.max_features = request.max_features();
  return options;
}

gpu::OrbOptions orb_options(const Request& request) {
  if (request.no_suppression()) throw invalid("no_suppression is for FAST; ORB always suppresses");
  gpu::OrbOptions options{.cells = cells_of(request)};
  if (request.has_threshold()) options.threshold = request.threshold();
  if (request.has_max_features()) options.max_features = request.max_features();
  if (request.has_levels()) options.levels = request.levels();
  if (request.has_scale_factor()) options.scale_factor = request.scale_factor();
  return options;
}

// What the two detectors share.
class Detection : public Operation {
 protected:
  Detection(const Request& request, const Context& context)
      : outlet_(context.outlet("delivery", request.delivery())),
        image_(context.image("image", request.image())),
        mask_(request.has_mask() ? &context.image("mask", request.mask()) : nullptr) {}

  gpu::FeatureInput input() const {
    return {image_, mask_ != nullptr ? std::optional(*mask_) : std::nullopt};
  }

  template <class Keypoint>
  void describe_keypoints(const gpu::Executor& executor, v1::OperationResult& result,
                          Parcel& parcel) const {
    v1::Tensor& tensor = *result.mutable_detect()->mutable_keypoints();
    outlet_.describe_list(executor, 0, v1::SCALAR_TYPE_FLOAT32, tensor, parcel);
    tensor.add_shape(sizeof(Keypoint) / sizeof(float));
  }

  Outlet outlet_;

 private:
  const gpu::Image& image_;
  const gpu::Image* mask_;
};

class FastDetection final : public Detection {
 public:
  FastDetection(const Request& request, const Context& context)
      : Detection(request, context), options_(fast_options(request)) {}

  void issue(gpu::Executor& executor) override {
    const auto [keypoints, count] = gpu::detect_fast(executor, input(), options_);
    outlet_.send(executor, {{keypoints, count, sizeof(gpu::FastKeypoint)}});
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    describe_keypoints<gpu::FastKeypoint>(executor, result, parcel);
  }

 private:
  gpu::FastOptions options_;
};

class OrbDetection final : public Detection {
 public:
  OrbDetection(const Request& request, const Context& context)
      : Detection(request, context),
        options_(orb_options(request)),
        pattern_(context.orb_pattern) {}

  void issue(gpu::Executor& executor) override {
    features_.emplace(executor, pattern_, input(), options_);
    send(executor);
  }

  bool issue_again(gpu::Executor& executor) override {
    descriptors_.rows.reset();  // If the rerun fails, nothing may pass for complete.
    if (features_->rerun_if_needed(executor)) {
      send(executor);
      return true;
    }
    descriptors_.rows = features_->descriptors();
    return outlet_.send_again_if_needed(executor);
  }

  void report(const gpu::Executor& executor, v1::OperationResult& result, Parcel& parcel) override {
    describe_keypoints<gpu::OrbKeypoint>(executor, result, parcel);
    v1::Tensor& tensor = *result.mutable_detect()->mutable_descriptors();
    outlet_.describe_list(executor, 1, v1::SCALAR_TYPE_UINT8, tensor, parcel);
    tensor.add_shape(sizeof(gpu::Descriptor));
  }

  const FrameDescriptors* descriptors() const override { return &descriptors_; }

 private:
  void send(gpu::Executor& executor) {
    const auto [keypoints, count] = features_->keypoints();
    descriptors_.rows = features_->descriptors();
    outlet_.send(executor, {{keypoints, count, sizeof(gpu::OrbKeypoint)},
                            {descriptors_.rows->items, count, sizeof(gpu::Descriptor)}});
  }

  gpu::OrbOptions options_;
  const gpu::OrbPattern& pattern_;
  std::optional<gpu::OrbFeatures> features_;
  FrameDescriptors descriptors_;
};

}  // namespace

std::unique_ptr<Operation> adapt(const Request& request, const Context& context) {
  if (known("detector", request.detector()) == v1::DETECTOR_FAST) {
    return std::make_unique<FastDetection>(request, context);
  }
  return std::make_unique<OrbDetection>(request, context);
}

}  // namespace pointserve::server
