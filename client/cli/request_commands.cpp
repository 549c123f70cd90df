#include <CLI/CLI.hpp>

#include "client/cli/batch.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/feature_requests.hpp"
#include "client/cli/file_commands.hpp"
#include "client/cli/message_options.hpp"
#include "client/cli/options.hpp"
#include "client/cli/pictures.hpp"
#include "common/io/error.hpp"

namespace pointserve::cli {
namespace {

// Where there are steps, build_request() demands the positionals. CLI11 would fill a required one
// with the step's name in `filter voxel-grid --help`.

void describe(CLI::App& command, FilterArguments& arguments, Output output) {
  command.description("Run a chain of steps over a cloud, over several merged, or over each");
  command.add_option("IN", arguments.inputs,
                     "The clouds, in any format that `convert` reads; required");
  add_output_option(
      command, arguments.output,
      "The result: .pcd, .ply, .csv, .xyz, .npy or .bin; or a folder, as in out/, for "
      "a result from each IN")
      ->required(output == Output::kRequired);
  add_writing_options(command, arguments.writing);
  add_format_option(command, arguments.format);
  command
      .add_option("--pose", arguments.poses, "A sensor's pose in the common frame; one for each IN")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_result_option(command, "--indices", arguments.indices, Content::kArray,
                    "The surviving points' indices: .npy")
      ->type_name("FILE");
  add_time_options(command, arguments.time);
  add_step_commands(command, arguments.filter);
  command.footer(R"(Steps run in the order given, and each has its own --help. Examples:
  pointserve filter scan.pcd -o out.pcd pass-through --field z --min -1.4 voxel-grid --leaf 0.2
  pointserve filter velodyne/*.bin -o thinned/ voxel-grid --leaf 0.2
  pointserve filter left.pcd right.pcd --pose left.txt --pose right.txt -o objects.pcd \
    --plot objects.png plane --threshold 0.2 --keep outliers clusters --tolerance 0.5 --min-size 10)");
}

void describe(CLI::App& command, SearchArguments& arguments, Output output) {
  command.description("Find the exact neighbours of each query point");
  command.add_option("CLOUD", arguments.cloud, "The cloud to search")->required();
  command.add_option("QUERIES", arguments.queries, "A cloud of query points")->required();
  add_result_option(command, "-o,--output", arguments.output, Content::kText,
                    "Rows of query,index,distance: .csv")
      ->required(output == Output::kRequired);
  add_message_options(command, arguments.search);
  command.footer(R"(Indices count from 0. Examples:
  pointserve search map.pcd scan.pcd --neighbors 5 -o nearest.csv
  pointserve search scan.pcd poles.pcd --radius 0.5 -o near.csv)");
}

void describe(CLI::App& command, RegisterArguments& arguments, Output /*output*/) {
  command.description("Find the pose that aligns one cloud with another");
  command.add_option("SOURCE", arguments.source, "The cloud to move")->required();
  command.add_option("TARGET", arguments.target,
                     "The cloud to align it with, unless --map is given");
  add_output_option(command, arguments.output, "The source in the target's frame");
  add_writing_options(command, arguments.writing);
  add_message_options(command, arguments.registration);
  command.footer(R"(Use the pose only if it is "accepted". Examples:
  pointserve register 000001.bin 000000.bin --plot aligned.png
  pointserve register scan.pcd map.pcd --guess T_map_scan.txt --leaf 0.1 -o aligned.pcd)");
}

void describe(CLI::App& command, InferArguments& arguments, Output output) {
  command.description("Run a sparse convolutional network");
  command.add_option("MODEL", arguments.model, "A served name, or with --local a folder; required");
  CLI::Option* cloud = command.add_option("CLOUD", arguments.cloud, "The cloud to voxelise");
  CLI::Option* coords =
      command.add_option("--coords", arguments.coords, "Voxels: .npy of [N, 4] batch, z, y, x");
  CLI::Option* features =
      command.add_option("--features", arguments.features, "Their features: .npy of [N, C]");
  coords->excludes(cloud)->needs(features);
  features->needs(coords);
  command
      .add_option("--sweep", arguments.sweeps,
                  "In place of CLOUD, once for each sweep, newest first: its file, its age in "
                  "seconds, and a matrix file that maps it into the newest one's frame")
      ->type_name("FILE [AGE [POSE]]")
      ->excludes(cloud, coords);
  add_output_option(command, arguments.output,
                    "A folder for NAME.coords.npy and NAME.features.npy, or NAME.npy if dense")
      ->required(output == Output::kRequired);
  add_message_options(command, arguments.infer, {"model"});
  add_step_commands(command, arguments.filter);
  command.footer(R"(Steps filter the cloud first, in the same request. Examples:
  pointserve infer second 000000.bin -o out pass-through --field z --min -1.4
  pointserve infer centerpoint -o out --sweep now.pcd --sweep before.pcd 0.05 T_now_before.txt
  pointserve --local infer models/second --coords c.npy --features f.npy -o out)");
}

void describe(CLI::App& command, FeaturesArguments& arguments, Output output) {
  command.description("Find FAST corners or ORB features in an image");
  command.add_option("IMAGE", arguments.image, "A PNG, JPEG or PGM file")->required();
  add_result_option(command, "-o,--output", arguments.output, Content::kText,
                    "A CSV file of x,y,score,... rows")
      ->required(output == Output::kRequired);
  command.add_option("--mask", arguments.mask, "An image that is black where nothing is wanted");
  add_message_options(command, arguments.detect);
  command.footer(R"(Examples:
  pointserve features frame.png --max-features 2000 -o orb.csv
  pointserve features frame.png --detector fast --threshold 20 --max-per-cell 1 -o corners.csv)");
}

void describe(CLI::App& command, MatchArguments& arguments, Output output) {
  command.description("Match the ORB features of two images");
  command.add_option("QUERY", arguments.query, "A PNG, JPEG or PGM file")->required();
  command.add_option("TRAIN", arguments.train, "The image to look for its features in")->required();
  add_result_option(command, "-o,--output", arguments.output, Content::kText,
                    "A CSV file of x1,y1,x2,y2,distance rows")
      ->required(output == Output::kRequired);
  add_message_options(command, arguments.detect, {"detector", "no_suppression"});
  command.get_option("--threshold")->description("The contrast that makes a corner; 20 by default");
  command.get_option("--max-features")->description("In each image; 500 by default");
  add_message_options(command, arguments.match);
  command.footer(R"(Example:
  pointserve match left.png right.png --ratio 0.8 -o matches.csv --plot matches.png)");
}

// `picture` says what --plot shows, for a command that has it.
template <typename Arguments>
void add(CLI::App& parent, const char* name, const GlobalOptions& options, Output output,
         const RequestHandler& handle, const char* picture = nullptr) {
  const auto arguments = std::make_shared<Arguments>();
  const auto plot = std::make_shared<std::string>();
  CLI::App& command = *parent.add_subcommand(name);
  describe(command, *arguments, output);
  if (picture != nullptr) add_plot_option(command, *plot, picture);
  command.callback([arguments, plot, &options, output, handle] {
    if constexpr (std::is_same_v<Arguments, FilterArguments>) {
      if (output == Output::kRequired && names_folder(arguments->output)) {
        if (!plot->empty()) io::fail("--plot needs one output file, not a folder");
        return filter_each(*arguments, options);
      }
    }
    Request request = build_request(*arguments, options);
    if (!plot->empty()) add_picture(request, *plot);
    handle(std::move(request));
  });
}

}  // namespace

void add_request_commands(CLI::App& parent, const GlobalOptions& options, Output output,
                          const RequestHandler& handle) {
  add<FilterArguments>(parent, "filter", options, output, handle, "the cloud before and after");
  add<SearchArguments>(parent, "search", options, output, handle);
  add<RegisterArguments>(parent, "register", options, output, handle,
                         "the two clouds before and after");
  add<InferArguments>(parent, "infer", options, output, handle);
  add<FeaturesArguments>(parent, "features", options, output, handle, "the keypoints");
  add<MatchArguments>(parent, "match", options, output, handle, "the best matches");
}

}  // namespace pointserve::cli
