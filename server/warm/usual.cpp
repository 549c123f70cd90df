#include "server/warm/usual.hpp"

#include <algorithm>

#include "server/maps/maps.hpp"
#include "server/models/models.hpp"
#include "server/warm/samples.hpp"

namespace pointserve::server {
namespace {

constexpr std::uint32_t kUsualScan = 120'000;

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

FrameRequest localization_frame(std::uint32_t points, const std::string& map) {
  FrameRequest request = registration_frame(points);
  v1::RegisterRequest& registration = *request.frame.mutable_operations(0)->mutable_registration();
  registration.clear_target();
  registration.set_map(map);
  return request;
}

// The second scan of a tracker launches what all later ones do. Each round starts it anew.
std::vector<FrameRequest> odometry_frames(std::uint32_t points) {
  std::vector<FrameRequest> frames(2);
  for (FrameRequest& request : frames) {
    v1::OdometryRequest& odometry = *request.frame.add_operations()->mutable_odometry();
    add_scan(points, {"intensity"}, *odometry.mutable_cloud()->mutable_cloud(), request);
    odometry.mutable_tracker()->set_name(kWarmUpTracker);
    odometry.mutable_tracker()->set_epoch(kWarmUpEpoch);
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
      add_scan(size, model.fields(), cloud, frames.back());
    }
  }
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

}  // namespace

std::uint32_t scan_points(const gpu::Device& device) {
  return device.is_cuda() ? kUsualScan : 16;
}

std::vector<FrameRequest> inference_frames(const gpu::Device& device, const Models& models) {
  std::vector<FrameRequest> frames;
  for (const auto& [name, model] : models.all()) {
    add_inference_frames(scan_points(device), name, *model, frames);
  }
  return frames;
}

std::vector<FrameRequest> usual_frames(const gpu::Device& device, const Models& models,
                                       const Maps& maps) {
  const std::uint32_t points = scan_points(device);
  std::vector<FrameRequest> frames = inference_frames(device, models);
  frames.push_back(registration_frame(points));
  if (device.is_cuda()) std::ranges::move(odometry_frames(points), std::back_inserter(frames));
  for (const auto& map : maps.all()) frames.push_back(localization_frame(points, map.first));
  frames.push_back(matching_frame(device));
  for (const v1::Detector detector : {v1::DETECTOR_ORB, v1::DETECTOR_FAST}) {
    frames.push_back(detection_frame(device, detector));
  }
  frames.push_back(filter_frame(points, "v"));
  // Whole on the CPU too, where it brings the lane's first pages into memory.
  frames.push_back(filter_frame(kUsualScan, "pv"));
  frames.push_back(filter_frame(points, "p"));
  return frames;
}

}  // namespace pointserve::server
