#pragma once

#include <sys/types.h>

#include <filesystem>
#include <future>
#include <mutex>
#include <string>
#include <vector>

namespace pointserve::client {

// A program in the same folder as the running one.
std::filesystem::path sibling_program(const std::string& name);

// A process that outlives neither this object nor this process.
class ChildProcess {
 public:
  // Standard output and error go to those descriptors. Throws std::system_error.
  ChildProcess(const std::filesystem::path& program, const std::vector<std::string>& arguments,
               int output = 1, int errors = 2);
  ~ChildProcess();

  pid_t pid() const { return pid_; }
  // Does nothing once the process has ended.
  void signal(int number);
  // Its exit status, or 128 and the signal that ended it.
  int wait() const { return status_.get(); }
  bool ends_within(std::chrono::milliseconds limit) const {
    return status_.wait_for(limit) == std::future_status::ready;
  }

 private:
  int reap(pid_t pid);

  pid_t pid_ = 0;
  std::mutex mutex_;
  bool reaped_ = false;
  std::shared_future<int> status_;
};

}  // namespace pointserve::client
