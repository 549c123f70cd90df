#pragma once

#include <csignal>
#include <thread>

namespace pointserve::server {

class Backend;
class RpcServer;

// SIGINT and SIGTERM. At first they end the process at once, as a start can be slow and has no
// calls to see out. Threads inherit how they are treated, so make this before any.
class StopSignal {
 public:
  StopSignal();

  // From now on they are kept for arrives_soon().
  void hold_back() { receiver_ = {}; }

  // Waits a tenth of a second at most.
  bool arrives_soon() const;

 private:
  sigset_t signals_{};
  std::jthread receiver_;  // The only thread that does not block them.
};

// Looks after a server that is ready, until the signal comes or the device fails. It then sees out
// the calls that it has accepted, and returns the exit status. Whatever the process is stuck in, it
// ends a few seconds after --shutdown-delay and --shutdown-timeout have passed.
int run_until_stopped(Backend& backend, RpcServer& rpc, const StopSignal& stop);

}  // namespace pointserve::server
