// Linked with the server's own main() into a program for tests. On SIGUSR1 it runs a kernel that
// traps, which poisons the CUDA context as a fault in any of the server's kernels would.

#include <csignal>
#include <cstdio>
#include <thread>

namespace {

__global__ void trap() {
  __trap();
}

void poison_on_signal(sigset_t signal) {
  int number = 0;
  sigwait(&signal, &number);
  trap<<<1, 1, 0, cudaStreamPerThread>>>();
  std::fprintf(stderr, "the trap gave: %s\n",
               cudaGetErrorName(cudaStreamSynchronize(cudaStreamPerThread)));
}

// Before main(), so that every thread inherits the blocked signal. The new thread blocks all, or
// it would be the one to take a SIGTERM.
[[gnu::constructor]] void arm() {
  sigset_t all;
  sigset_t before;
  sigset_t signal;
  sigfillset(&all);
  sigemptyset(&signal);
  sigaddset(&signal, SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(poison_on_signal, signal).detach();
  sigaddset(&before, SIGUSR1);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace
