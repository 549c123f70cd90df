#include "server/warm_up.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pointserve/v1/local.pb.h"
#include "pointserve/v1/service.pb.h"
#include "server/frame/submit.hpp"
#include "server/log.hpp"

namespace pointserve::server {
namespace {

constexpr const char* kTracker = "warm-up";
constexpr std::uint64_t kEpoch = 1;

// Graphs are built for a size class. The CPU has none to build, and so needs only a few points.
std::uint32_t scan_points(const gpu::Device& device) {
  return device.is_cuda() ? 120'000 : 16;
}

template <class T>
void attach(const std::vector<T>& values, v1::Buffer& buffer, FrameRequest& request) {
  const auto copy = std::make_shared<const std::vector<T>>(values);
  buffer.set_attachment(request.attachments.size());
  request.attachments.emplace_back(std::as_bytes(std::span(*copy)), copy);
}

// A 64-beam lidar's view of a floor within a round wall. Fields other than x, y and z are zero.
void add_scan(std::uint32_t points, const std::vector<std::string>& other_fields,
              v1::CloudSource& source, FrameRequest& request) {
  v1::PointCloud& cloud = *source.mutable_cloud();
  std::vector<std::string> names{"x", "y", "z"};
  for (const std::string& name : other_fields) {
    const auto is_same = [field = gpu::Field{name}](const auto& other) {
      return field.is_named(other);
    };
    if (std::ranges::none_of(names, is_same)) names.push_back(name);
  }
  for (const std::string& name : names) {
    v1::PointField& field = *cloud.add_fields();
    field.set_name(name);
    field.set_type(v1::SCALAR_TYPE_FLOAT32);
    field.set_offset(cloud.point_step());
    cloud.set_point_step(cloud.point_step() + sizeof(float));
  }
  std::vector<float> values(points * names.size());
  for (std::uint32_t i = 0; i < points; ++i) {
    const float azimuth = 2 * std::numbers::pi_v<float> * i / points;
    const float slope = 0.035F - 0.007F * (i % 64);
    const float range = slope < -0.06F ? -1.8F / slope : 30;
    float* point = &values[i * names.size()];
    point[0] = range * std::cos(azimuth);
    point[1] = range * std::sin(azimuth);
    point[2] = range * slope;
  }
  cloud.set_width(points);
  attach(values, *cloud.mutable_buffer(), request);
}

// A letter for each step: p for pass-through, v for voxel-grid.
FrameRequest filter_frame(std::uint32_t points, std::string_view steps) {
  FrameRequest request;
  v1::FilterRequest& filter = *request.frame.add_operations()->mutable_filter();
  add_scan(points, {"intensity"}, *filter.add_inputs()->mutable_cloud(), request);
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
  add_scan(points, {"intensity"}, *registration.mutable_source(), request);
  *registration.mutable_target() = registration.source();
  return request;
}

// The second scan of a tracker launches what all later ones do. Each round starts it anew.
std::vector<FrameRequest> odometry_frames(std::uint32_t points) {
  std::vector<FrameRequest> frames(2);
  for (FrameRequest& request : frames) {
    v1::OdometryRequest& odometry = *request.frame.add_operations()->mutable_odometry();
    add_scan(points, {"intensity"}, *odometry.mutable_cloud(), request);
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
    if (const auto& voxelization = model.network.voxelization()) {
      std::vector<std::string> fields;
      for (const gpu::InputFeature& input : voxelization->features) fields.push_back(input.field);
      v1::CloudSource& cloud = *add_frame().mutable_cloud();
      add_scan(size, fields, cloud, frames.back());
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
  for (const char* steps : {"v", "pv", "p"}) frames.push_back(filter_frame(points, steps));
  return frames;
}

// Limits set too low for a usual request are the operator's choice, and no reason not to start.
void rehearse(Backend& backend, const Models& models, gpu::Executor& executor,
              const FrameRequest& request) {
  v1::Outcome outcome;
  try {
    Parcel parcel(backend.store);
    FramePlan plan(request, backend.store, models, backend.orb_pattern, backend.maps,
                   backend.trackers);
    plan.run(executor, gpu::Priority::kHigh, parcel);
    outcome = plan.take_result().results(0).outcome();
  } catch (...) {
    outcome.set_message(current_error().what());
  }
  if (!outcome.message().empty()) log::warn("a warm-up request failed: " + outcome.message());
}

// The first round has the graphs built; the second gives each its first, slower, launch. Lane 0 is
// the last to be given back, and so the first to serve.
void rehearse_on_every_lane(Backend& backend, const Models& models,
                            const std::vector<FrameRequest>& frames) {
  for (int round = 0; round < (backend.device->is_cuda() ? 2 : 1); ++round) {
    for (std::size_t lane = backend.executors.size(); lane-- > 0;) {
      for (const FrameRequest& frame : frames) {
        backend.scheduler.with_lane(
            lane, [&] { rehearse(backend, models, *backend.executors[lane], frame); });
      }
    }
    backend.device->wait_for_graphs();
  }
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
  rehearse_on_every_lane(backend, backend.models, usual_frames(backend));
  backend.trackers.release(kTracker, kEpoch);
}

void warm_up(Backend& backend, const Models& models) {
  rehearse_on_every_lane(backend, models, inference_frames(backend, models));
}

}  // namespace pointserve::server
