#include "client/cli/commands.hpp"
#include "client/cli/presets.hpp"
#include "client/cli/tool.hpp"
#include "common/io/error.hpp"

namespace pointserve::cli {
namespace {

struct Status {
  void describe(CLI::App& command) {
    command.description("Show the server's device and models");
    command.footer("Example:\n  pointserve status");
  }

  Report run(const GlobalOptions& options) const {
    return to_report(Session(options).client().status());
  }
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
    return {{"models", to_report(Session(options, AllModels()).client().status())["models"]}};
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
    return to_report(Session(options, AllModels()).client().load_model(name));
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
    Session(options, AllModels()).client().unload_model(name);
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

}  // namespace

void add_server_commands(CLI::App& parent, const GlobalOptions& options) {
  add_tool<Status>(parent, "status", options);
  CLI::App& model = *parent.add_subcommand("model", "Make, list and load models");
  model.require_subcommand(1)->footer(R"(Example:
  pointserve model new second-kitti models/second --random-weights)");
  add_tool<NewModel>(model, "new", options);
  add_tool<ListModels>(model, "list", options);
  add_tool<LoadModel>(model, "load", options);
  add_tool<UnloadModel>(model, "unload", options);
  CLI::App& map = *parent.add_subcommand("map", "List and load maps to localise in");
  map.require_subcommand(1)->footer("Example:\n  pointserve map load depot");
  add_tool<ListMaps>(map, "list", options);
  add_tool<LoadMap>(map, "load", options);
  add_tool<UnloadMap>(map, "unload", options);
}

}  // namespace pointserve::cli
