#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "client/cli/access_options.hpp"
#include "client/cli/bench/command.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/help.hpp"
#include "client/cli/misuse.hpp"
#include "client/cli/plot_command.hpp"
#include "client/cli/slow_command.hpp"
#include "client/cli/tracking_commands.hpp"
#include "common/allocator.hpp"
#include "common/io/cloud_file.hpp"

namespace pointserve::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

void add_global_options(CLI::App& app, GlobalOptions& options) {
  // Not CLI11's envname(), by which the variable would count as given and conflict with --local.
  if (const char* server = std::getenv("POINTSERVE_SERVER")) options.server = server;
  CLI::Option* server =
      app.add_option("--server", options.server, "HOST:PORT or unix:PATH (env POINTSERVE_SERVER)")
          ->type_name("ADDRESS")
          ->capture_default_str();
  CLI::Option* local =
      app.add_flag("--local", options.local, "Start a private server for this one call")
          ->excludes(server);
  app.add_option("--device", options.device, "For the private server: auto, cpu or cuda[:N]")
      ->needs(local);
  app.add_option("--models", options.models,
                 "Where the private server finds a model by its name (env POINTSERVE_MODELS)")
      ->type_name("DIR")
      ->envname("POINTSERVE_MODELS");
  app.add_option("--maps", options.maps, "The private server's folder of maps")
      ->type_name("DIR")
      ->needs(local);
  app.add_option("--intrinsics", options.intrinsics, "Of the camera, to read a 16-bit PNG as depth")
      ->type_name("FX,FY,CX,CY")
      ->delimiter(',')
      ->expected(4)
      ->allow_extra_args(false);
  app.add_option("--depth-scale", options.depth_scale, "The value of such a pixel at 1 m")
      ->capture_default_str();
  app.add_option_function<std::string>(
         "--columns", [&](const std::string& text) { options.columns = io::parse_columns(text); },
         "Of text, .bin and plain .npy inputs; _ leaves one out")
      ->type_name("N|x,y,z,...");
  app.add_flag("--json", options.json, "Print one JSON object");
  add_access_options(app, options.access);
}

// Last first, as CLI11 takes them. `help COMMAND` is `COMMAND --help`.
std::vector<std::string> arguments(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  std::ranges::reverse(words);
  if (!words.empty() && words.back() == "help") {
    words.pop_back();
    words.insert(words.begin(), "--help");
  }
  return words;
}

int complain(const std::string& message, int status) {
  std::cerr << "pointserve: " << printable(message) << '\n';
  return status;
}

int run(int argc, char** argv) {
  GlobalOptions options;
  CLI::App app("Filter, register and run networks on point clouds, on a server's GPU",
               "pointserve");
  app.fallthrough()->require_subcommand(0, 1);  // global options may follow the command
  use_our_help(app);
  app.set_version_flag("--version", POINTSERVE_VERSION);
  add_global_options(app, options);
  add_request_commands(app, options, Output::kRequired,
                       [&](Request request) { run_once(std::move(request), options); });
  add_tracking_commands(app, options);
  add_plot_command(app, options);
  add_tool_commands(app, options);
  add_slow_command(app, options);
  add_bench_command(app, options);
  app.footer(R"(Each command has its own --help. Example:
  pointserve simulate -o scan.pcd
  pointserve --local filter scan.pcd -o out.pcd --plot out.png voxel-grid --leaf 0.2)");

  try {
    app.parse(arguments(argc, argv));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return complain(explain(app, error), kMisused);
  } catch (const client::Error& error) {
    const bool unanswered = error.code() == client::Code::kUnavailable && !options.local;
    const char* hint = unanswered ? "; start one with `pointserve-server`, or add --local" : "";
    return complain(in_command_line_terms(app, error.what()) + hint, kFailed);
  } catch (const std::runtime_error& error) {
    if (const auto slip = blame_misspelt_step(app, error.what())) return complain(*slip, kMisused);
    throw;
  }
}

}  // namespace
}  // namespace pointserve::cli

int main(int argc, char** argv) {
  pointserve::keep_freed_memory();
  // gRPC would log each failed handshake, beside the one line that reports it.
  setenv("GRPC_VERBOSITY", "NONE", 0);
  try {
    return pointserve::cli::run(argc, argv);
  } catch (const std::exception& error) {
    return pointserve::cli::complain(error.what(), pointserve::cli::kFailed);
  }
}
