#include <CLI/CLI.hpp>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "client/cli/commands.hpp"
#include "client/cli/failed_files.hpp"
#include "client/cli/help.hpp"
#include "client/cli/misuse.hpp"
#include "client/cli/slow_command.hpp"
#include "common/allocator.hpp"
#include "common/io/cloud_file.hpp"

namespace pointserve::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

// An option that is given replaces what `options` has from the environment.
void add_access_options(CLI::App& app, client::Options& options) {
  constexpr char kGroup[] = "Access (also as POINTSERVE_CA, POINTSERVE_TOKEN_FILE and so on)";
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->group(kGroup);
  };
  add("--ca", options.ca, "FILE", "Use TLS, and trust these authorities");
  app.add_flag("--tls", options.tls, "Use TLS, and trust the system's authorities")->group(kGroup);
  add("--server-name", options.server_name, "NAME",
      "The name in the server's certificate, if it is not the address's");
  add("--cert", options.cert, "FILE", "This client's certificate");
  add("--key", options.key, "FILE", "Its private key");
  add("--token-file", options.token_file, "FILE", "This client's token");
  app.add_flag("--insecure", options.insecure, "Send the token beyond loopback even without TLS")
      ->group(kGroup);
}

void add_global_options(CLI::App& app, GlobalOptions& options) {
  // Not CLI11's envname(), by which the variable would count as given and conflict with --local.
  const char* address = std::getenv("POINTSERVE_SERVER");
  if (address != nullptr && *address != '\0') options.server = address;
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
                 "The private server's folder of models (env POINTSERVE_MODELS)")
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

// In the words of the command line, not those of the API or the standard library.
std::string describe(const std::exception_ptr& failure, const CLI::App& app,
                     const GlobalOptions& options) try {
  std::rethrow_exception(failure);
} catch (const client::Error& error) {
  const bool unanswered = error.code() == client::Code::kUnavailable && !options.local;
  return in_command_line_terms(app, error.what()) +
         (unanswered ? "; --local starts a private one" : "");
} catch (const std::filesystem::filesystem_error& error) {
  if (error.path1().empty()) return error.what();
  return "cannot use " + error.path1().string() + ": " + error.code().message();
} catch (const std::exception& error) {
  return error.what();
}

int complain(const FailedFiles& failed, const CLI::App& app, const GlobalOptions& options) {
  for (const FailedFiles::Failure& each : failed.failures) {
    std::string line = describe(each.cause, app, options);
    if (line.find(each.file) == std::string::npos) line.insert(0, each.file + ": ");
    complain(&each == &failed.failures.back() ? line + failed.remark : line, kFailed);
  }
  return kFailed;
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
  add_cloud_commands(app, options);
  add_simulate_command(app, options);
  add_server_commands(app, options);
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
  } catch (const FailedFiles& failed) {
    return complain(failed, app, options);
  } catch (const client::Error&) {
    return complain(describe(std::current_exception(), app, options), kFailed);
  } catch (const std::runtime_error& error) {
    if (const auto slip = blame_misspelt_step(app, error.what())) return complain(*slip, kMisused);
    return complain(describe(std::current_exception(), app, options), kFailed);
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
