#include "client/cli/commands.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/message_options.hpp"
#include "client/cli/options.hpp"
#include "client/cli/tracking.hpp"

namespace pointserve::cli {
namespace {

void add_poses_option(CLI::App& command, Sequence& sequence, Output output) {
  add_result_option(command, "-o,--output", sequence.poses, Content::kText,
                    "The poses, in KITTI's format: a line of twelve numbers for each file")
      ->required(output == Output::kRequired);
}

void describe_odometry(CLI::App& command, Sequence& sequence, Output output) {
  command.description("Follow a lidar through a sequence of scans");
  command.add_option("SCAN", sequence.files, "In order of time, or a folder of them")->required();
  add_poses_option(command, sequence, output);
  add_message_options(command, *sequence.first.mutable_odometry()->mutable_start(), {"max_gap"});
  add_time_options(command, sequence.time);
  if (output == Output::kRequired) {
    add_result_option(command, "--save-map", sequence.saved_map, Content::kCloud,
                      "The local map at the end, as a cloud")
        ->type_name("FILE")
        ->excludes("--map");
  }
  command.footer(
      R"(Scans are deskewed by the times of a known driver, or by those declared. Examples:
  pointserve odometry velodyne/*.bin -o poses.txt --save-map map.pcd --plot drive.png
  pointserve odometry scans/*.pcd --map depot --guess T_map_first.txt -o poses.txt)");
}

void describe_track(CLI::App& command, Sequence& sequence, Output output) {
  command.description("Follow a depth camera through a sequence of images");
  command
      .add_option("DEPTH", sequence.files, "16-bit PNG files in order of time, or a folder of them")
      ->required();
  add_poses_option(command, sequence, output);
  add_message_options(command, *sequence.first.mutable_track()->mutable_start(), {"max_gap"});
  command.footer(
      R"(It needs --intrinsics FX,FY,CX,CY, and takes --depth-scale, 1000 by default. Example:
  pointserve track depth/*.png --intrinsics 585,585,320,240 -o poses.txt)");
}

void add(CLI::App& parent, Output output, const std::function<void(const Sequence&)>& run) {
  for (const auto& [name, describe] :
       {std::pair("odometry", &describe_odometry), std::pair("track", &describe_track)}) {
    const auto sequence = std::make_shared<Sequence>();
    CLI::App& command = *parent.add_subcommand(name);
    describe(command, *sequence, output);
    if (output == Output::kRequired) add_plot_option(command, sequence->plot, "the trajectory");
    command.callback([sequence, run] {
      sequence->files = with_folders_opened(sequence->files);
      run(*sequence);
    });
  }
}

}  // namespace

void add_tracking_commands(CLI::App& parent, const GlobalOptions& options) {
  add(parent, Output::kRequired,
      [&options](const Sequence& sequence) { follow(sequence, options); });
}

void add_tracking_commands(CLI::App& parent, const GlobalOptions& options,
                           const RequestHandler& handle) {
  add(parent, Output::kOptional,
      [&options, handle](const Sequence& sequence) { handle(build_request(sequence, options)); });
}

}  // namespace pointserve::cli
