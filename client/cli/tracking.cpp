#include "client/cli/tracking.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "client/cli/failed_files.hpp"
#include "client/cli/frame_order.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/output_file.hpp"
#include "client/cli/pictures.hpp"
#include "client/cli/progress_line.hpp"
#include "client/cli/read_ahead.hpp"
#include "client/cli/request_parts.hpp"
#include "client/lib/scoped_tracker.hpp"
#include "common/io/cloud.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

v1::Frame frame_of(const Sequence& sequence, size_t index, const v1::Tracker& tracker,
                   const GlobalOptions& options) {
  v1::Frame frame;
  v1::Input& input = *frame.add_inputs();
  input.set_name("frame");
  *input.mutable_cloud() = read_input(sequence.files[index], options);
  declare_time(sequence.time, frame);

  v1::Operation& operation = *frame.add_operations() = sequence.first;
  const auto fill = [&](auto& request, v1::CloudSource& source) {
    *request.mutable_tracker() = tracker;
    source.set_name(input.name());
    if (index > 0) request.clear_start();
  };
  if (operation.has_track()) {
    fill(*operation.mutable_track(), *operation.mutable_track()->mutable_depth());
  } else {
    fill(*operation.mutable_odometry(), *operation.mutable_odometry()->mutable_cloud());
  }
  return frame;
}

// A scan with no points changes nothing, and so fetches the map as the last one left it.
v1::PointCloud fetch_map(const client::Client& client, const v1::Tracker& tracker) {
  v1::OdometryRequest request;
  *request.mutable_tracker() = tracker;
  for (const char* axis : {"x", "y", "z"}) {
    io::append_field(*request.mutable_cloud()->mutable_cloud(), axis, v1::SCALAR_TYPE_FLOAT32);
  }
  request.mutable_local_map()->set_mode(v1::DELIVERY_MODE_INLINE);
  return std::move(*client.odometry(std::move(request)).mutable_local_map());
}

const v1::TrackingResponse& response_in(const v1::FrameResult& result) {
  const v1::OperationResult& only = result.results(0);
  return only.has_track() ? only.track() : only.odometry();
}

// Empty if the cloud has none, or needs none.
std::string field_like_time(const v1::PointCloud& cloud) {
  if (cloud.time().deskewed()) return {};
  for (const v1::PointField& field : cloud.fields()) {
    const std::string name = io::lower_case(field.name());
    if (name == "t" || name.find("time") != std::string::npos) return field.name();
  }
  return {};
}

// A shell puts scan_10 before scan_2.
void warn_of_disorder(const std::vector<std::string>& files) {
  const std::vector<std::string> ordered = in_frame_order(files);
  const auto [given, due] = std::ranges::mismatch(files, ordered);
  if (given == files.end() || !are_of_one_sequence(*given, *due)) return;
  warn(*given,
       fmt::format("it is given before {}; for the order of their numbers, name the folder", *due));
}

// The outcome of each frame so far.
class Log {
 public:
  void add(const std::string& file, const v1::FrameResult& result, double round_trip_ms) {
    const v1::TrackingResponse& response = response_in(result);
    poses_ += io::serialize_kitti_pose(response.t_world_sensor());
    degenerate_ += response.state() == v1::TRACKING_STATE_DEGENERATE ? 1 : 0;
    deskewed_ += response.was_deskewed() ? 1 : 0;
    const Report details = to_report(response);
    const bool too_empty = response.state() == v1::TRACKING_STATE_STARTED && !response.mapped();
    if (too_empty || response.state() >= v1::TRACKING_STATE_LOST) {
      const Report state = too_empty ? "too_few_points" : details["state"];
      failed_.push_back({{"frame", response.frame()}, {"file", file}, {"state", state}});
    }
    last_pose_ = details.value("T_world_sensor", Report());
    execution_ = result.execution();
    times_["compute_ms"].push_back(execution_.timing().compute_ms());
    times_["server_ms"].push_back(execution_.timing().server_ms());
    times_["round_trip_ms"].push_back(round_trip_ms);
  }

  const std::string& poses() const { return poses_; }
  size_t deskewed() const { return deskewed_; }
  size_t failures() const { return failed_.size(); }

  // Its timings are the medians over the frames.
  Report report() {
    Report report{{"frames", times_["server_ms"].size()},
                  {"deskewed", deskewed_},
                  {"degenerate", degenerate_},
                  {"failed", failed_},
                  {"T_world_sensor", last_pose_},
                  {"device", execution_.device()}};
    for (auto& [clock, times] : times_) {
      std::ranges::sort(times);
      report["timing"][clock] = times[times.size() / 2];
    }
    return report;
  }

 private:
  std::string poses_;
  size_t deskewed_ = 0;
  size_t degenerate_ = 0;
  Report failed_ = Report::array();
  Report last_pose_;
  v1::Execution execution_;
  std::map<std::string, std::vector<double>> times_;
};

Log send_all(const client::Client& client, const v1::Tracker& tracker, const Sequence& sequence,
             const GlobalOptions& options, std::optional<TrajectoryPicture>& picture) {
  const size_t count = sequence.files.size();
  ReadAhead<v1::Frame> frames(count,
                              [&](size_t i) { return frame_of(sequence, i, tracker, options); });
  Log log;
  const ProgressLine line(count, "frames");
  for (size_t i = 0; i < count; ++i) {
    try {
      v1::Frame frame = frames.next();
      const std::string times = i == 0 ? field_like_time(frame.inputs(0).cloud()) : "";
      if (picture) picture->add_cloud(frame.inputs(0).cloud());
      const auto [result, round_trip_ms] = run_timed(client, std::move(frame));
      log.add(sequence.files[i], result, round_trip_ms);
      if (!times.empty() && log.deskewed() == 0 && !sequence.first.odometry().start().no_deskew()) {
        warn(sequence.files[i],
             fmt::format("scans are not deskewed; if {} holds the points' times, "
                         "give --time-field, --time-unit and --time-base",
                         io::quote(times)));
      }
      if (picture) picture->add_response(response_in(result));
    } catch (const std::runtime_error&) {
      throw FailedFiles({{sequence.files[i], std::current_exception()}});
    }
    line.update(i + 1, log.failures() > 0 ? fmt::format(", {} failed", log.failures()) : "");
  }
  return log;
}

}  // namespace

void follow(const Sequence& sequence, const GlobalOptions& options) {
  require_files(sequence.files);
  warn_of_disorder(sequence.files);
  std::optional<TrajectoryPicture> picture;
  if (!sequence.plot.empty()) picture.emplace(sequence.files.size());

  const Session session(options);
  session.client().status();  // connects, so that the first round trip is the frame's alone
  const client::ScopedTracker tracker(session.client());
  Log log = send_all(session.client(), tracker.id(), sequence, options, picture);

  const io::Staged poses(sequence.poses);
  poses.write(log.poses());
  std::optional<io::Staged> plot;
  if (picture) plot.emplace(sequence.plot).write(picture->png());
  if (!sequence.saved_map.empty())
    write_output(sequence.saved_map, fetch_map(session.client(), tracker.id()));
  poses.commit();
  if (plot) plot->commit();
  Report report = log.report();
  if (sequence.first.has_track()) report.erase("deskewed");
  print(report, options.json);
}

Request build_request(const Sequence& sequence, const GlobalOptions& options) {
  if (sequence.files.size() < 2) io::fail("give at least two files; the first is not timed");
  if (!sequence.poses.empty()) io::fail("bench writes no poses; leave out -o");
  Request request{frame_of(sequence, 0, {}, options),
                  [](const v1::FrameResult&) { return Report(); }};
  for (size_t i = 1; i < sequence.files.size(); ++i) {
    request.sequel.push_back(frame_of(sequence, i, {}, options));
  }
  return request;
}

}  // namespace pointserve::cli
