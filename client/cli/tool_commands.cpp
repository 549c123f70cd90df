#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>
#include <numbers>

#include "client/cli/commands.hpp"
#include "client/cli/file_commands.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/message_options.hpp"
#include "client/cli/output_file.hpp"
#include "client/cli/presets.hpp"
#include "client/cli/progress_line.hpp"
#include "client/sim/drive.hpp"
#include "client/sim/lidar.hpp"
#include "common/io/cloud.hpp"
#include "common/io/cloud_file.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/matrix.hpp"
#include "common/io/pcd.hpp"

namespace pointserve::cli {
namespace {

// Each command declares its options, and runs once they are filled.

struct Status {
  void describe(CLI::App& command) {
    command.description("Show the server's device and models");
    command.footer("Example:\n  pointserve status");
  }

  Report run(const GlobalOptions& options) const {
    return to_report(Session(options).client().status());
  }
};

struct Info {
  std::string file;

  void describe(CLI::App& command) {
    command.description("Show a cloud's size, fields and box");
    command.add_option("FILE", file, "The cloud, in any format that `convert` reads")->required();
    command.footer("Example:\n  pointserve info scan.pcd");
  }

  Report run(const GlobalOptions& options) const {
    const v1::PointCloud cloud = read_cloud_input(file, options).cloud;
    const io::Extent extent = io::naming(file, [&] { return io::measure(cloud); });
    return {{"points", io::point_count(cloud)},
            {"finite", extent.finite},
            {"width", cloud.width()},
            {"height", cloud.height()},
            {"fields", to_report(cloud)["fields"]},
            {"min", extent.finite != 0 ? Report(extent.min) : Report()},
            {"max", extent.finite != 0 ? Report(extent.max) : Report()}};
  }
};

struct Convert {
  ConvertArguments arguments;

  void describe(CLI::App& command) {
    command.description("Write a cloud in another format");
    command
        .add_option("IN", arguments.files, "The clouds and then, unless -o is given, the output")
        ->required();
    command.add_option("-o,--output", arguments.output,
                       "A file, or a folder for a file from each IN");
    add_writing_options(command, arguments.writing);
    add_format_option(command, arguments.format);
    command.footer(
        R"(Reads .pcd, .ply, .las, .npy, .bin, .pcd.bin, text (.csv, .xyz, .pts, .txt, .tsv, .asc) and a
PointCloud2 (.cdr, .ros1). Writes .pcd, .ply, .npy, .bin, .pcd.bin, .csv, .xyz and .txt. Examples:
  pointserve convert scan.pcd scan.ply
  pointserve convert scan.pcd scan.bin --fields x,y,z,intensity
  pointserve convert velodyne/*.bin clouds/ --format ply)");
  }

  Report run(const GlobalOptions& options) const { return convert(arguments, options); }
};

struct NewModel {
  std::string preset;
  std::string folder;
  std::string weights;
  bool random = false;
  uint64_t seed = 0;

  void describe(CLI::App& command) {
    command.description("Write a model folder for a well-known network");
    command.add_option("PRESET", preset, "The network")
        ->required()
        ->check(CLI::IsMember(preset_names()));
    command.add_option("DIR", folder, "A new folder; its name is the model's")->required();
    CLI::Option* untrained = command.add_flag("--random-weights", random, "For trials and timing");
    command.add_option("--weights", weights, "An OpenPCDet state dict, as .safetensors")
        ->excludes(untrained);
    command.add_option("--seed", seed, "Of the random weights")->needs(untrained);
    command.footer(R"(Example:
  pointserve model new second-kitti models/second --weights second.safetensors)");
  }

  Report run(const GlobalOptions& /*options*/) const {
    if (!random && weights.empty()) io::fail("give --weights FILE.safetensors or --random-weights");
    const ModelFolder built = random ? random_preset(preset, seed) : import_preset(preset, weights);
    write_model(folder, built);
    Report report{{"folder", folder},
                  {"description", built.model.description()},
                  {"layers", built.model.layers_size()}};
    if (!random) report["warning"] = assumed_voxelization(built.model);
    return report;
  }
};

struct ListModels {
  void describe(CLI::App& command) {
    command.description("Show the served models; with --json, their bounds on compute time too");
    command.footer("Example:\n  pointserve model list --json");
  }

  Report run(const GlobalOptions& options) const {
    return {{"models", Status().run(options)["models"]}};
  }
};

struct LoadModel {
  std::string name;

  void describe(CLI::App& command) {
    command.description("Load or reload a model while the server keeps serving");
    command.add_option("NAME", name, "A folder in the server's --models")->required();
    command.footer("Example:\n  pointserve model load second");
  }

  Report run(const GlobalOptions& options) const {
    return to_report(Session(options).client().load_model(name));
  }
};

struct UnloadModel {
  std::string name;

  void describe(CLI::App& command) {
    command.description("Stop serving a model");
    command.add_option("NAME", name, "The model")->required();
    command.footer("Example:\n  pointserve model unload second");
  }

  Report run(const GlobalOptions& options) const {
    Session(options).client().unload_model(name);
    return {{"unloaded", name}};
  }
};

struct ListMaps {
  void describe(CLI::App& command) {
    command.description("Show the served maps");
    command.footer("Example:\n  pointserve map list");
  }

  Report run(const GlobalOptions& options) const {
    return {{"maps", Status().run(options)["maps"]}};
  }
};

struct LoadMap {
  std::string name;

  void describe(CLI::App& command) {
    command.description("Load or reload a map while the server keeps serving");
    command.add_option("NAME", name, "A file in the server's --maps, without its ending")
        ->required();
    command.footer("Example:\n  pointserve map load depot");
  }

  Report run(const GlobalOptions& options) const {
    return to_report(Session(options).client().with_timeout(std::chrono::hours(1)).load_map(name));
  }
};

struct UnloadMap {
  std::string name;

  void describe(CLI::App& command) {
    command.description("Stop serving a map");
    command.add_option("NAME", name, "The map")->required();
    command.footer("Example:\n  pointserve map unload depot");
  }

  Report run(const GlobalOptions& options) const {
    Session(options).client().unload_map(name);
    return {{"unloaded", name}};
  }
};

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
    command.add_option("-o,--output", output, "The scan, in any format that `convert` writes")
        ->required();
    add_writing_options(command, writing);
    command.option_defaults()->always_capture_default();
    command.add_option("--scene", scene, "What it sees")->check(CLI::IsMember(scenes));
    command.add_option("--position", position, "Of the sensor, in metres")->type_name("X,Y,Z");
    command.add_option("--yaw", yaw_degrees, "Of the sensor, in degrees");
    command.add_option("--beams", lidar.beams, "Rays in a column")->check(CLI::Range(1, 1024));
    command.add_option("--columns", lidar.columns, "In a turn")->check(CLI::Range(1, 65536));
    command.add_option("--noise", lidar.range_noise, "The deviation of a range, in metres");
    command.add_option("--seed", seed, "Of the noise");
    command
        .add_option("--drive", drive_metres,
                    "Metres through a town; -o is then a new folder, for the scans and poses.txt")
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

template <typename Tool>
void add(CLI::App& parent, const char* name, const GlobalOptions& options) {
  const auto tool = std::make_shared<Tool>();
  CLI::App& command = *parent.add_subcommand(name);
  tool->describe(command);
  command.callback([tool, &options] { print(tool->run(options), options.json); });
}

}  // namespace

void add_tool_commands(CLI::App& parent, const GlobalOptions& options) {
  add<Status>(parent, "status", options);
  add<Info>(parent, "info", options);
  add<Convert>(parent, "convert", options);
  CLI::App& model = *parent.add_subcommand("model", "Make, list and load models");
  model.require_subcommand(1)->footer(R"(Example:
  pointserve model new second-kitti models/second --random-weights)");
  add<NewModel>(model, "new", options);
  add<ListModels>(model, "list", options);
  add<LoadModel>(model, "load", options);
  add<UnloadModel>(model, "unload", options);
  CLI::App& map = *parent.add_subcommand("map", "List and load maps to localise in");
  map.require_subcommand(1)->footer("Example:\n  pointserve map load depot");
  add<ListMaps>(map, "list", options);
  add<LoadMap>(map, "load", options);
  add<UnloadMap>(map, "unload", options);
  add<Simulate>(parent, "simulate", options);
}

}  // namespace pointserve::cli
