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
void add_row(v1::ScalarType type, std::uint32_t columns, v1::Tensor& tensor,
             FrameRequest& request) {
  tensor.set_type(type);
  tensor.add_shape(1);
  tensor.add_shape(columns);
  attach(std::vector<T>(columns), *tensor.mutable_buffer(), request);
}

FrameRequest inference_frame(std::uint32_t points, const std::string& name, const Model& model) {
  FrameRequest request;
  v1::InferRequest& infer = *request.frame.add_operations()->mutable_infer();
  infer.set_model(name);
  infer.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  if (const auto& voxelization = model.network.voxelization()) {
    std::vector<std::string> fields;
    for (const gpu::InputFeature& feature : voxelization->features) fields.push_back(feature.field);
    add_scan(points, fields, *infer.mutable_cloud(), request);
  } else {
    v1::SparseTensor& voxel = *infer.mutable_voxels();
    add_row<std::int32_t>(v1::SCALAR_TYPE_INT32, 4, *voxel.mutable_coords(), request);
    add_row<float>(v1::SCALAR_TYPE_FLOAT32, model.input_channels(), *voxel.mutable_features(),
                   request);
  }
  return request;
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
  std::vector<FrameRequest> frames{registration_frame(points)};
  for (const auto& [name, model] : backend.models.all()) {
    frames.push_back(inference_frame(points, name, *model));
  }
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
void rehearse(Backend& backend, gpu::Executor& executor, const FrameRequest& request) {
  v1::Outcome outcome;
  try {
    Parcel parcel(backend.store);
    FramePlan plan(request, backend.store, backend.models, backend.orb_pattern, backend.maps,
                   backend.trackers);
    plan.run(executor, gpu::Priority::kHigh, parcel);
    outcome = plan.take_result().results(0).outcome();
  } catch (...) {
    outcome.set_message(current_error().what());
  }
  if (!outcome.message().empty()) log::warn("a warm-up request failed: " + outcome.message());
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
  const std::vector<FrameRequest> frames = usual_frames(backend);
  // The first round has the graphs built; the second gives each its first, slower, launch.
  for (int round = 0; round < (backend.device->is_cuda() ? 2 : 1); ++round) {
    for (const auto& executor : backend.executors) {
      for (const FrameRequest& frame : frames) rehearse(backend, *executor, frame);
    }
    backend.device->wait_for_graphs();
  }
  backend.trackers.release(kTracker, kEpoch);
}

}  // namespace pointserve::server
