#pragma once

#include <csignal>

namespace pointserve::server {

class Backend;
class RpcServer;

// Holds SIGINT and SIGTERM back for arrives_soon(). Threads inherit that, so make it before any.
class StopSignal {
 public:
  StopSignal();

  // Waits a tenth of a second at most.
  bool arrives_soon() const;

 private:
  sigset_t signals_{};
};

// Looks after a server that is ready, until the signal comes or the device fails. It then sees out
// the calls that it has accepted, and returns the exit status. Whatever the process is stuck in, it
// ends a few seconds after --shutdown-delay and --shutdown-timeout have passed.
int run_until_stopped(Backend& backend, RpcServer& rpc, const StopSignal& stop);

}  // namespace pointserve::server
