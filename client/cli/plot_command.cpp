#include "client/cli/plot_command.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "client/cli/input_file.hpp"
#include "client/cli/report.hpp"
#include "client/plot/figures.hpp"
#include "common/io/file.hpp"
#include "common/io/image_file.hpp"
#include "common/io/text.hpp"

namespace pointserve::cli {
namespace {

namespace fs = std::filesystem;

struct Arguments {
  std::string input;
  std::string output;
  std::string view;
  std::string field;
};

const std::map<std::string, plot::View>& views() {
  static const std::map<std::string, plot::View> kViews{{"top", plot::kTop},
                                                        {"front", plot::kFront},
                                                        {"side", plot::kSide},
                                                        {"camera", plot::kCamera}};
  return kViews;
}

// Throws if the file is also one of the command's inputs, which for images is an easy slip.
void require_apart(const CLI::App& command, const std::string& file) {
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& input : option->results()) {
      std::error_code missing;
      if (option->get_positional() && fs::equivalent(input, file, missing)) {
        io::fail("the picture would replace the input {}; give it another name", input);
      }
    }
  }
}

CLI::Option* add_png_option(CLI::App& command, const char* name, std::string& file,
                            const std::string& help) {
  const auto set = [&command, &file](const std::string& given) {
    if (io::lower_case(fs::path(given).extension().string()) != ".png") {
      io::fail("cannot write {}: a picture's name must end in .png", given);
    }
    require_apart(command, given);
    file = given;
  };
  return command.add_option_function<std::string>(name, set, help)->type_name("FILE.png");
}

void run(const Arguments& arguments, const GlobalOptions& options) {
  const v1::PointCloud cloud = read_input(arguments.input, options);
  const plot::Points points =
      io::naming(arguments.input, [&] { return plot::read_points(cloud, arguments.field); });
  const auto view =
      arguments.view.empty() ? std::nullopt : std::optional(views().at(arguments.view));
  const v1::Image picture = plot::draw_cloud(fs::path(arguments.input).filename(), points, view);
  io::write_file(arguments.output, io::serialize_png(picture));
  print({{"points", points.positions.size()}, {"picture", arguments.output}}, options.json);
}

}  // namespace

void add_plot_command(CLI::App& parent, const GlobalOptions& options) {
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *parent.add_subcommand("plot", "Draw a cloud, with a scale bar");
  command.add_option("IN", arguments->input, "A cloud, or a depth image with --intrinsics")
      ->required();
  add_png_option(command, "-o,--output", arguments->output, "The picture")->required();
  command.add_option("--view", arguments->view, "By default the top, or a depth camera's own")
      ->check(CLI::IsMember(views()));
  command
      .add_option("--color,--colour", arguments->field,
                  "The field to colour by; by default the labels, or the colours, or else z")
      ->type_name("FIELD");
  command.footer(R"(It needs no server. Examples:
  pointserve plot scan.pcd -o scan.png
  pointserve plot scan.pcd -o side.png --view side --color intensity)");
  command.callback([arguments, &options] { run(*arguments, options); });
}

void add_plot_option(CLI::App& command, std::string& file, const std::string& what) {
  add_png_option(command, "--plot", file, "A picture of " + what);
}

}  // namespace pointserve::cli
