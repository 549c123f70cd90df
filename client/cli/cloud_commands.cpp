#include "client/cli/commands.hpp"
#include "client/cli/file_commands.hpp"
#include "client/cli/input_file.hpp"
#include "client/cli/options.hpp"
#include "client/cli/tool.hpp"
#include "client/plot/figures.hpp"
#include "common/io/cloud.hpp"
#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/image_file.hpp"

namespace pointserve::cli {
namespace {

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
            {"deskewed", cloud.time().deskewed()},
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
    add_output_option(command, arguments.output, "A file, or a folder for a file from each IN");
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

struct Plot {
  std::string input;
  std::string output;
  std::optional<plot::View> view;
  std::string field;

  void describe(CLI::App& command) {
    command.description("Draw a cloud, with a scale bar");
    command.add_option("IN", input, "A cloud, or a depth image with --intrinsics")->required();
    add_result_option(command, "-o,--output", output, Content::kPicture, "The picture")
        ->type_name("FILE.png")
        ->required();
    add_choice(command, "--view", view,
               {{"top", plot::kTop},
                {"front", plot::kFront},
                {"side", plot::kSide},
                {"camera", plot::kCamera}},
               "By default the top, or a depth camera's own");
    command
        .add_option("--color,--colour", field,
                    "The field to colour by; by default the labels, or the colours, or else z")
        ->type_name("FIELD");
    command.footer(R"(It needs no server. Examples:
  pointserve plot scan.pcd -o scan.png
  pointserve plot scan.pcd -o side.png --view side --color intensity)");
  }

  Report run(const GlobalOptions& options) const {
    const v1::PointCloud cloud = read_input(input, options);
    const plot::Points points = io::naming(input, [&] { return plot::read_points(cloud, field); });
    const std::string title = std::filesystem::path(input).filename();
    io::write_file(output, io::serialize_png(plot::draw_cloud(title, points, view)));
    return {{"points", points.positions.size()}, {"picture", output}};
  }
};

}  // namespace

void add_cloud_commands(CLI::App& parent, const GlobalOptions& options) {
  add_tool<Info>(parent, "info", options);
  add_tool<Convert>(parent, "convert", options);
  add_tool<Plot>(parent, "plot", options);
}

}  // namespace pointserve::cli
