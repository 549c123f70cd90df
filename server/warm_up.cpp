#include "server/warm_up.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pointserve/v1/local.pb.h"
#include "pointserve/v1/service.pb.h"
#include "server/frame/submit.hpp"
#include "server/log.hpp"
#include "server/warm/configured.hpp"
#include "server/warm/samples.hpp"

namespace pointserve::server {
namespace {

constexpr const char* kTracker = "warm-up";
constexpr std::uint64_t kEpoch = 1;
constexpr std::uint32_t kUsualScan = 120'000;

// Graphs are built for a size class. The CPU has none to build, and so needs only a few points.
std::uint32_t scan_points(const gpu::Device& device) {
  return device.is_cuda() ? kUsualScan : 16;
}

// A letter for each step: p for pass-through, v for voxel-grid.
FrameRequest filter_frame(std::uint32_t points, std::string_view steps) {
  FrameRequest request;
  v1::FilterRequest& filter = *request.frame.add_operations()->mutable_filter();
  add_scan(points, {"intensity"}, *filter.add_inputs()->mutable_cloud()->mutable_cloud(), request);
  for (const char step : steps) {
    if (step == 'p') filter.add_steps()->mutable_pass_through()->set_field("z");
    if (step == 'v') filter.add_steps()->mutable_voxel_grid()->set_leaf(0.2);
  }
  filter.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  return request;
}

FrameRequest registration_frame(std::uint32_t points) {
  FrameRequest request;
  v1::RegisterRequest& registration = *request.frame.add_operations()->mutable_registration();
  add_scan(points, {"intensity"}, *registration.mutable_source()->mutable_cloud(), request);
  *registration.mutable_target() = registration.source();
  return request;
}

// The second scan of a tracker launches what all later ones do. Each round starts it anew.
std::vector<FrameRequest> odometry_frames(std::uint32_t points) {
  std::vector<FrameRequest> frames(2);
  for (FrameRequest& request : frames) {
    v1::OdometryRequest& odometry = *request.frame.add_operations()->mutable_odometry();
    add_scan(points, {"intensity"}, *odometry.mutable_cloud()->mutable_cloud(), request);
    odometry.mutable_tracker()->set_name(kTracker);
    odometry.mutable_tracker()->set_epoch(kEpoch);
    if (&request == frames.data()) odometry.mutable_start();
  }
  return frames;
}

template <class T>
void add_matrix(v1::ScalarType type, std::size_t rows, std::size_t columns,
                const std::vector<T>& values, v1::Tensor& tensor, FrameRequest& request) {
  tensor.set_type(type);
  tensor.add_shape(rows);
  tensor.add_shape(columns);
  attach(values, *tensor.mutable_buffer(), request);
}

// One frame for each kind of input and each size class that a sensor's data is likely to be in.
void add_inference_frames(std::uint32_t points, const std::string& name, const Model& model,
                          std::vector<FrameRequest>& frames) {
  const auto add_frame = [&]() -> v1::InferRequest& {
    v1::InferRequest& infer = *frames.emplace_back().frame.add_operations()->mutable_infer();
    infer.set_model(name);
    infer.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
    return infer;
  };
  for (const std::uint32_t size : {points / 6, points / 3, points}) {
    const std::vector<gpu::Site> sites = gpu::packed_sites(model.network.levels()[0].grid, size);
    const std::size_t channels = model.input_channels();
    v1::SparseTensor& voxels = *add_frame().mutable_voxels();
    add_matrix(v1::SCALAR_TYPE_INT32, sites.size(), 4, sites, *voxels.mutable_coords(),
               frames.back());
    add_matrix(v1::SCALAR_TYPE_FLOAT32, sites.size(), channels,
               std::vector<float>(sites.size() * channels), *voxels.mutable_features(),
               frames.back());
    if (model.network.voxelization()) {
      v1::PointCloud& cloud = *add_frame().mutable_cloud()->mutable_cloud();
      add_scan(size, fields_read_by(model), cloud, frames.back());
    }
  }
}

std::vector<FrameRequest> inference_frames(const Backend& backend, const Models& models) {
  std::vector<FrameRequest> frames;
  for (const auto& [name, model] : models.all()) {
    add_inference_frames(scan_points(*backend.device), name, *model, frames);
  }
  return frames;
}

// A blank VGA image, or on the CPU a tiny one, launches what any other does.
FrameRequest detection_frame(const gpu::Device& device, v1::Detector detector) {
  FrameRequest request;
  v1::DetectFeaturesRequest& detect = *request.frame.add_operations()->mutable_detect();
  detect.set_detector(detector);
  detect.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  v1::Image& image = *detect.mutable_image()->mutable_image();
  image.set_width(device.is_cuda() ? 640 : 8);
  image.set_height(device.is_cuda() ? 480 : 8);
  image.set_encoding(v1::IMAGE_ENCODING_MONO8);
  attach(std::vector<std::byte>(image.width() * image.height()), *image.mutable_buffer(), request);
  return request;
}

FrameRequest matching_frame(const gpu::Device& device) {
  FrameRequest request = detection_frame(device, v1::DETECTOR_ORB);
  request.frame.mutable_operations(0)->set_name("found");
  v1::MatchFeaturesRequest& match = *request.frame.add_operations()->mutable_match();
  match.mutable_query()->set_name("found");
  match.mutable_train()->set_name("found");
  return request;
}

std::vector<FrameRequest> usual_frames(const Backend& backend) {
  const std::uint32_t points = scan_points(*backend.device);
  std::vector<FrameRequest> frames = inference_frames(backend, backend.models);
  frames.push_back(registration_frame(points));
  if (backend.device->is_cuda())
    std::ranges::move(odometry_frames(points), std::back_inserter(frames));
  for (const auto& map : backend.maps.all()) {
    v1::RegisterRequest& registration = *frames.emplace_back(registration_frame(points))
                                             .frame.mutable_operations(0)
                                             ->mutable_registration();
    registration.clear_target();
    registration.set_map(map.first);
  }
  frames.push_back(matching_frame(*backend.device));
  for (const v1::Detector detector : {v1::DETECTOR_ORB, v1::DETECTOR_FAST}) {
    frames.push_back(detection_frame(*backend.device, detector));
  }
  frames.push_back(filter_frame(points, "v"));
  // Whole on the CPU too, where it brings the lane's first pages into memory.
  frames.push_back(filter_frame(kUsualScan, "pv"));
  frames.push_back(filter_frame(points, "p"));
  return frames;
}

// Lets a frame that waits behind a model's warm-up say so.
class InHistory {
 public:
  InHistory(LaneHistory& history, std::size_t lane) : history_(history), lane_(lane) {
    history.begin(lane, {0, "warm-up", "the server"}, Clock::now());
  }
  InHistory(const InHistory&) = delete;
  InHistory& operator=(const InHistory&) = delete;
  ~InHistory() { history_.end(lane_, Clock::now()); }

 private:
  LaneHistory& history_;
  std::size_t lane_;
};

// Throws if the frame or any of its operations fails.
void rehearse(Backend& backend, const Models& models, std::size_t lane,
              const FrameRequest& request) {
  Parcel parcel(backend.store);
  FramePlan plan(request, backend.store, models, backend.orb_pattern, backend.maps,
                 backend.trackers);
  backend.scheduler.with_lane(lane, [&] {
    const InHistory noted(backend.lane_history, lane);
    plan.run(*backend.executors[lane], gpu::Priority::kHigh, parcel);
  });
  const v1::FrameResult result = plan.take_result();
  for (const v1::OperationResult& operation : result.results()) {
    const auto code = static_cast<Code>(operation.outcome().code());
    if (code != Code::kOk) throw Error(code, operation.outcome().message());
  }
}

// The first round has the graphs built; the second gives each its first, slower, launch. Lane 0 is
// the last to be given back, and so the first to serve.
void on_every_lane(Backend& backend, const std::function<void(std::size_t lane)>& work) {
  for (int round = 0; round < (backend.device->is_cuda() ? 2 : 1); ++round) {
    for (std::size_t lane = backend.executors.size(); lane-- > 0;) work(lane);
    backend.device->wait_for_graphs();
  }
}

// Limits set too low for a usual request are the operator's choice, and no reason not to start.
void rehearse_usual(Backend& backend, const Models& models,
                    const std::vector<FrameRequest>& frames) {
  on_every_lane(backend, [&](std::size_t lane) {
    for (const FrameRequest& frame : frames) {
      try {
        rehearse(backend, models, lane, frame);
      } catch (...) {
        log::warn(fmt::format("a warm-up request failed: {}", current_error().what()));
      }
    }
  });
}

void rehearse_configured(Backend& backend, const WarmUp& wanted) {
  within(wanted.origin, [&] {
    const auto frames = frames_of(wanted, backend.models, scan_points(*backend.device));
    on_every_lane(backend, [&](std::size_t lane) {
      for (const FrameRequest& frame : frames) rehearse(backend, backend.models, lane, frame);
    });
  });
}

// Protobuf and the codec build their tables for a message at its first use.
template <class... Messages>
void warm_codec() {
  (wire::encode(Messages()), ...);
}

}  // namespace

void warm_up(Backend& backend) {
  warm_codec<v1::LocalRequest, v1::LocalResponse, v1::StreamRequest, v1::StreamResponse,
             v1::RunRequest, v1::RunResponse>();
  rehearse_usual(backend, backend.models, usual_frames(backend));
  backend.trackers.release({.name = kTracker}, kEpoch);
  for (const auto& wanted : backend.config.warm_ups) rehearse_configured(backend, *wanted);
}

void warm_up(Backend& backend, const Models& models) {
  rehearse_usual(backend, models, inference_frames(backend, models));
}

}  // namespace pointserve::server
