#include "client/cli/pictures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "client/cli/descriptors.hpp"
#include "client/cli/feature_requests.hpp"
#include "client/plot/figures.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/image_file.hpp"

namespace pointserve::cli {
namespace {

// No points for a source that is not set, as when the target is one of the server's maps.
plot::Points points_of(const v1::Frame& frame, const v1::CloudSource& source) {
  for (const v1::Input& input : frame.inputs()) {
    if (input.name() == source.name()) return plot::read_points(input.cloud());
  }
  return {};
}

v1::Image draw_filter(const v1::Frame& frame, const v1::FilterRequest& request,
                      const v1::FilterResponse& response) {
  plot::Points before;
  for (const v1::FilterInput& input : request.inputs()) {
    plot::Points points = plot::transformed(input.pose(), points_of(frame, input.cloud()));
    if (request.inputs_size() == 1) {
      before = std::move(points);
    } else {
      std::ranges::copy(points.positions, std::back_inserter(before.positions));
    }
  }
  std::vector<std::string> steps;
  for (const v1::StepReport& step : response.steps()) steps.push_back(dashed(step.step()));
  return plot::draw_filtering(fmt::to_string(fmt::join(steps, ", ")), before,
                              plot::read_points(response.cloud()));
}

v1::Image draw_registration(const v1::Frame& frame, const v1::RegisterRequest& request,
                            const v1::RegisterResponse& response) {
  const plot::Points source = points_of(frame, request.source());
  const std::string verdict =
      fmt::format("{}: {:.0f}% inliers, RMSE {}", response.accepted() ? "accepted" : "NOT accepted",
                  100 * response.inlier_fraction(), plot::length_text(response.inlier_rmse()));
  return plot::draw_registration(verdict, plot::transformed(request.guess(), source),
                                 plot::transformed(response.t_target_source(), source),
                                 points_of(frame, request.target()));
}

plot::Photo photo_of(const v1::Frame& frame, const v1::FrameResult& result, int operation,
                     const char* title) {
  return {title, frame.operations(operation).detect().image().image(),
          keypoint_positions(result.results(operation).detect())};
}

v1::Image draw(const v1::Frame& frame, const v1::FrameResult& result) {
  const v1::Operation& operation = *frame.operations().rbegin();
  const v1::OperationResult& answer = *result.results().rbegin();
  switch (operation.kind_case()) {
    case v1::Operation::kFilter:
      return draw_filter(frame, operation.filter(), answer.filter());
    case v1::Operation::kRegistration:
      return draw_registration(frame, operation.registration(), answer.registration());
    case v1::Operation::kDetect:
      return plot::draw_keypoints(photo_of(frame, result, 0, "Features"));
    case v1::Operation::kMatch:
      return plot::draw_matches(photo_of(frame, result, 0, "Query"),
                                photo_of(frame, result, 1, "Train"), read_matches(answer.match()));
    default:
      io::fail("this command has no picture");
  }
}

}  // namespace

void add_picture(Request& request, const std::string& file) {
  request.finish = [file, frame = request.frame,
                    finish = std::move(request.finish)](const v1::FrameResult& result) {
    const io::Staged picture(file);
    picture.write(io::serialize_png(draw(frame, result)));
    Report report = finish(result);
    picture.commit();
    return report;
  };
}

void TrajectoryPicture::add_cloud(const v1::PointCloud& cloud) {
  constexpr size_t kMostPoints = 2'000'000;
  latest_ = plot::read_points(cloud, "z");
  // Drivers write these for no return.
  std::erase(latest_.positions, plot::Position{});
  latest_.positions = plot::thinned(latest_.positions, kMostPoints / frames_ + 1);
}

void TrajectoryPicture::add_response(const v1::TrackingResponse& response) {
  const v1::Pose& pose = response.t_world_sensor();
  const plot::Position position = plot::transformed(pose, plot::Position{});
  if (path_.empty() && latest_.from_camera) {
    const plot::Position above = plot::transformed(pose, plot::Position{0, -1, 0});
    std::ranges::transform(above, position, up_.begin(), std::minus());
  }
  const bool lost = response.state() >= v1::TRACKING_STATE_LOST;
  path_.push_back({position, lost});
  if (lost) return;
  for (const plot::Position& point : latest_.positions) {
    scene_.positions.push_back(plot::transformed(pose, point));
  }
}

std::string TrajectoryPicture::png() const {
  return io::serialize_png(plot::draw_trajectory(path_, scene_, up_));
}

}  // namespace pointserve::cli
