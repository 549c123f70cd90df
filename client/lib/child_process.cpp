#include "client/lib/child_process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "common/file_descriptor.hpp"

namespace pointserve::client {
namespace {

constexpr int kCannotRun = 127;
constexpr int kSignalled = 128;

pid_t spawn(const std::filesystem::path& program, const std::vector<std::string>& arguments,
            int output, int errors) {
  check_errno(::access(program.c_str(), X_OK), ("cannot run " + program.string()).c_str());
  std::vector<const char*> argv{program.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  argv.push_back(nullptr);

  const pid_t parent = ::getpid();
  const pid_t child = check_errno(::fork(), "fork");
  if (child != 0) return child;

  // Only system calls from here on, as another thread may have held a lock at the fork.
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() == parent && ::dup2(output, STDOUT_FILENO) >= 0 &&
      ::dup2(errors, STDERR_FILENO) >= 0) {
    ::execv(argv[0], const_cast<char**>(argv.data()));
  }
  ::_exit(kCannotRun);
}

}  // namespace

std::filesystem::path sibling_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

ChildProcess::ChildProcess(const std::filesystem::path& program,
                           const std::vector<std::string>& arguments, int output, int errors) {
  // The death signal comes when the thread that forked ends, so the child gets one of its own.
  std::packaged_task<pid_t()> start([&] { return spawn(program, arguments, output, errors); });
  const std::shared_future<pid_t> started = start.get_future();
  status_ = std::async(std::launch::async, [this, started, start = std::move(start)]() mutable {
    start();
    return reap(started.get());
  });
  pid_ = started.get();
}

ChildProcess::~ChildProcess() {
  signal(SIGKILL);
  status_.wait();
}

void ChildProcess::signal(int number) {
  const std::lock_guard lock(mutex_);
  if (!reaped_) ::kill(pid_, number);
}

int ChildProcess::reap(pid_t pid) {
  // Its id is not given to another process until it is reaped, which signal() must so not race.
  siginfo_t info{};
  TEMP_FAILURE_RETRY(::waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
  const std::lock_guard lock(mutex_);
  ::waitpid(pid, nullptr, 0);
  reaped_ = true;
  return info.si_code == CLD_EXITED ? info.si_status : kSignalled + info.si_status;
}

}  // namespace pointserve::client
