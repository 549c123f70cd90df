#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "client/cli/bench/command.hpp"
#include "client/cli/commands.hpp"
#include "client/cli/tracking_commands.hpp"
#include "common/allocator.hpp"

namespace pointserve::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

void add_global_options(CLI::App& app, GlobalOptions& options) {
  // Not CLI11's envname(), by which the variable would count as given and conflict with --local.
  if (const char* server = std::getenv("POINTSERVE_SERVER")) options.server = server;
  CLI::Option* server =
      app.add_option("--server", options.server, "HOST:PORT or unix:PATH (env POINTSERVE_SERVER)")
          ->capture_default_str();
  CLI::Option* local =
      app.add_flag("--local", options.local, "Start a private server for this one call")
          ->excludes(server);
  app.add_option("--device", options.device, "For the private server: auto, cpu or cuda[:N]")
      ->needs(local);
  app.add_option("--models", options.models, "Where the private server finds a model by its name")
      ->envname("POINTSERVE_MODELS");
  app.add_option("--maps", options.maps, "The private server's folder of maps")->needs(local);
  app.add_option("--intrinsics", options.intrinsics, "Of the camera, to read a 16-bit PNG as depth")
      ->type_name("FX,FY,CX,CY")
      ->delimiter(',')
      ->expected(4)
      ->allow_extra_args(false);
  app.add_option("--depth-scale", options.depth_scale, "The value of such a pixel at 1 m")
      ->capture_default_str();
  app.add_flag("--json", options.json, "Print one JSON object");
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
  app.set_version_flag("--version", POINTSERVE_VERSION);
  add_global_options(app, options);
  add_request_commands(app, options, Output::kRequired,
                       [&](Request request) { run_once(std::move(request), options); });
  add_tracking_commands(app, options);
  add_tool_commands(app, options);
  add_bench_command(app, options);
  app.footer(R"(Each command has its own --help. Example:
  pointserve simulate -o scan.pcd
  pointserve --local filter scan.pcd -o out.pcd voxel-grid --leaf 0.2)");

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return complain(std::string(error.what()) + "; see --help", kMisused);
  } catch (const client::Error& error) {
    const bool unanswered = error.code() == client::Code::kUnavailable && !options.local;
    const char* hint = unanswered ? "; start one with `pointserve-server`, or add --local" : "";
    return complain(error.what() + std::string(hint), kFailed);
  }
}

}  // namespace
}  // namespace pointserve::cli

int main(int argc, char** argv) {
  pointserve::keep_freed_memory();
  try {
    return pointserve::cli::run(argc, argv);
  } catch (const std::exception& error) {
    return pointserve::cli::complain(error.what(), pointserve::cli::kFailed);
  }
}
