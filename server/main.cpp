#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <iostream>
#include <nlohmann/json.hpp>

#include "common/allocator.hpp"
#include "server/backend.hpp"
#include "server/flags.hpp"
#include "server/life_cycle.hpp"
#include "server/local/local_server.hpp"
#include "server/log.hpp"
#include "server/metrics_server.hpp"
#include "server/rpc/rpc_server.hpp"
#include "server/warm/warm_up.hpp"

namespace pointserve::server {
namespace {

// One line for whoever started the server to wait for.
void announce(const RpcServer& rpc, const std::optional<MetricsServer>& metrics) {
  log::info(fmt::format("ready on {}", fmt::join(rpc.addresses(), ", ")));
  std::cout << nlohmann::json{{"listen", rpc.addresses()},
                              {"metrics", metrics ? metrics->address() : "off"},
                              {"health", rpc.health_address()}}
            << '\n'
            << std::flush;
}

int serve(Config config) {
  StopSignal stop;
  Backend backend(std::move(config));
  log::info(fmt::format("device: {}; lanes: {}; models: {}", backend.device_name,
                        backend.executors.size(), backend.models.all().size()));
  // Only now, so that what it took to load the models and maps has gone back to the kernel.
  keep_freed_memory();
  warm_up(backend);

  stop.hold_back();
  std::optional<LocalServer> local;
  if (!backend.local_socket.empty()) local.emplace(backend);
  RpcServer rpc(backend);
  std::optional<MetricsServer> metrics;
  if (backend.config.metrics != "off") metrics.emplace(backend);
  announce(rpc, metrics);
  return run_until_stopped(backend, rpc, stop);
}

}  // namespace
}  // namespace pointserve::server

int main(int argc, char** argv) {
  using namespace pointserve::server;
  // gRPC then wakes once for a whole HTTP/2 frame, and reads it into one piece.
  setenv("GRPC_EXPERIMENTS", "tcp_rcv_lowat,tcp_frame_size_tuning", 0);
  std::signal(SIGPIPE, SIG_IGN);
  log::capture_libraries();
  try {
    std::optional<Config> config = parse_flags(argc, argv);
    return config ? serve(*std::move(config)) : EXIT_SUCCESS;
  } catch (const std::exception& error) {
    log::error(error.what());
    return EXIT_FAILURE;
  }
}
