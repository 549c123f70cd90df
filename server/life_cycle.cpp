#include "server/life_cycle.hpp"

#include <fmt/core.h>

#include <condition_variable>
#include <thread>

#include "server/backend.hpp"
#include "server/log.hpp"
#include "server/rpc/rpc_server.hpp"
#include "server/systemd.hpp"

namespace pointserve::server {
namespace {

constexpr std::chrono::milliseconds kTick{100};
constexpr std::chrono::milliseconds kDrainTick{5};
// For a slow link to empty the kernel's buffers. A connection that is done closes sooner.
constexpr Seconds kDeliveryTime{5};
// For closing the listeners and freeing the device.
constexpr Seconds kExitTime{5};

int exit_status(const Backend& backend) {
  return backend.device_failed() ? EXIT_FAILURE : EXIT_SUCCESS;
}

// Neither a running frame nor a driver that hangs can be interrupted.
void exit_at_the_latest(Seconds wait, int status) {
  std::thread([wait, status] {
    std::this_thread::sleep_for(wait);
    log::warn("exiting with work still running; raise --shutdown-timeout to wait for it");
    std::_Exit(status);
  }).detach();
}

void drain(Backend& backend, RpcServer& rpc) {
  const Clock::time_point end = deadline_after(Clock::now(), backend.config.shutdown_timeout);
  // In this order, so that any frame that gets in belongs to a call that counts.
  backend.scheduler.refuse_new(shutting_down());
  const bool was_busy = backend.drain.open_calls() > 0;
  backend.drain.begin();
  while (backend.drain.open_calls() > 0 && Clock::now() < end) {
    std::this_thread::sleep_for(kDrainTick);
    backend.tidy();
    rpc.keep_awake();
  }
  if (const std::size_t open = backend.drain.open_calls(); open > 0) {
    log::warn(fmt::format("--shutdown-timeout has passed, with calls still open: {}", open));
  } else if (was_busy) {
    rpc.close(std::min<Seconds>(kDeliveryTime, end - Clock::now()));
  }
  backend.scheduler.close(shutting_down());
  backend.scheduler.wait_until_idle();
}

void sleep_until_stopped(const std::stop_token& stop) {
  std::mutex own;
  std::unique_lock lock(own);
  std::condition_variable_any().wait(lock, stop, [] { return false; });
}

}  // namespace

StopSignal::StopSignal() : receiver_(sleep_until_stopped) {
  sigemptyset(&signals_);
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int) { std::_Exit(EXIT_SUCCESS); });
    sigaddset(&signals_, number);
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopSignal::arrives_soon() const {
  constexpr timespec kWait{.tv_nsec = std::chrono::nanoseconds(kTick).count()};
  return sigtimedwait(&signals_, nullptr, &kWait) > 0;
}

int run_until_stopped(Backend& backend, RpcServer& rpc, const StopSignal& stop) {
  const auto tend = [&] {
    backend.tidy();
    rpc.keep_awake();
  };
  notify_systemd("READY=1");
  while (!backend.device_failed() && !stop.arrives_soon()) tend();

  rpc.report_not_serving();
  notify_systemd("STOPPING=1");
  log::info("stopping");
  const Config& config = backend.config;
  exit_at_the_latest(config.shutdown_delay + config.shutdown_timeout + kExitTime,
                     exit_status(backend));
  const Clock::time_point noticed = deadline_after(Clock::now(), config.shutdown_delay);
  for (; Clock::now() < noticed; tend()) std::this_thread::sleep_for(kTick);

  drain(backend, rpc);
  return exit_status(backend);
}

}  // namespace pointserve::server
