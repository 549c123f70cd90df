#include <numbers>

#include "client/cli/commands.hpp"
#include "client/cli/options.hpp"
#include "client/cli/output_file.hpp"
#include "client/cli/progress_line.hpp"
#include "client/cli/tool.hpp"
#include "client/sim/drive.hpp"
#include "common/io/cloud.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/pcd.hpp"

namespace pointserve::cli {
namespace {

struct Simulate {
  std::map<std::string, sim::Scene> scenes{
      {"street", sim::street()}, {"room", sim::room()}, {"corridor", sim::corridor()}};
  std::string scene = "street";
  std::string output;
  std::string position = "0,0,1.73";
  double yaw_degrees = 0;
  double drive_metres = 0;
  io::WriteOptions writing;
  sim::Lidar lidar;
  uint64_t seed = 0;

  void describe(CLI::App& command) {
    command.description("Write a scan from a simulated spinning lidar");
    add_output_option(command, output, "The scan, in any format that `convert` writes")->required();
    add_writing_options(command, writing);
    command.option_defaults()->always_capture_default();
    command.add_option("--scene", scene, "What it sees")->check(CLI::IsMember(scenes));
    command.add_option("--position", position, "Of the sensor, in metres")->type_name("X,Y,Z");
    command.add_option("--yaw", yaw_degrees, "Of the sensor, in degrees")->check(finite_number);
    command.add_option("--beams", lidar.beams, "Rays in a column")->check(CLI::Range(1, 1024));
    command.add_option("--columns", lidar.columns, "In a turn")->check(CLI::Range(1, 65536));
    command.add_option("--noise", lidar.range_noise, "The deviation of a range, in metres")
        ->check(finite_number);
    command.add_option("--seed", seed, "Of the noise");
    command
        .add_option("--drive", drive_metres,
                    "Metres through a town; -o is then a new folder, for the scans and poses.txt")
        ->check(finite_number)
        ->check(CLI::Range(0.1, 1e5))
        ->excludes("--scene", "--position", "--yaw");
    command.footer("Example:\n  pointserve simulate -o b.pcd --position 0.8,0,1.73 --yaw 2");
  }

  Report run(const GlobalOptions& /*options*/) const {
    if (drive_metres > 0) return write_drive();
    const v1::Vector3 at = parse_vector("--position", position);
    const sim::Pose pose{at.x(), at.y(), at.z(), 0, 0, yaw_degrees * std::numbers::pi / 180};
    const v1::PointCloud cloud = sim::scan(scenes.at(scene), {.pose = pose, .seed = seed}, lidar);
    write_output(output, cloud, writing);
    return {{"points", io::point_count(cloud)}};
  }

  // Each pose is at its scan's end, in the frame of the first, as odometry reports them.
  Report write_drive() const {
    const sim::Drive drive = sim::town_drive(drive_metres, seed, lidar.period);
    const auto end_of = [&](size_t i) { return drive.sweeps[i].end_pose.value_or(sim::Pose{}); };
    const io::Staged folder(output);
    const ProgressLine line(drive.sweeps.size(), "scans");
    std::string poses;
    for (size_t i = 0; i < drive.sweeps.size(); ++i) {
      folder.add(fmt::format("{:06}.pcd", i),
                 io::serialize_pcd(sim::scan(drive.scene, drive.sweeps[i], lidar), writing));
      poses += io::serialize_kitti_pose(sim::relative_pose(end_of(0), end_of(i)));
      line.update(i + 1);
    }
    folder.add("poses.txt", poses);
    folder.commit();
    return {{"scans", drive.sweeps.size()}};
  }
};

}  // namespace

void add_simulate_command(CLI::App& parent, const GlobalOptions& options) {
  add_tool<Simulate>(parent, "simulate", options);
}

}  // namespace pointserve::cli
