#include "client/lib/local_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <array>
#include <csignal>
#include <nlohmann/json.hpp>

#include "client/lib/error.hpp"

namespace pointserve::client {
namespace {

constexpr std::chrono::seconds kTimeToExit{20};

// Empty if the writer closed the pipe first.
std::string read_line(const FileDescriptor& pipe) {
  std::string line;
  for (char next = 0; TEMP_FAILURE_RETRY(::read(pipe.get(), &next, 1)) == 1; line += next) {
    if (next == '\n') return line;
  }
  return {};
}

// The log's last line, without its time and level.
std::string last_message(std::string log) {
  constexpr std::string_view kLevel = "[error] ";
  log.erase(log.find_last_not_of('\n') + 1);
  log.erase(0, log.rfind('\n') + 1);
  const size_t level = log.find(kLevel);
  return level == std::string::npos ? log : log.substr(level + kLevel.size());
}

}  // namespace

LocalServer::LocalServer(const LocalServerOptions& options)
    : log_(check_errno(::memfd_create("pointserve-server.log", MFD_CLOEXEC), "memfd_create")) {
  const std::string own_socket = "unix:" + (folder_.path() / "socket").string();
  std::vector<std::string> arguments{"--listen",
                                     options.listen.empty() ? own_socket : options.listen,
                                     "--metrics", options.metrics};
  arguments.insert(arguments.end(), options.arguments.begin(), options.arguments.end());

  std::array<int, 2> ends{};
  check_errno(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  const FileDescriptor output(ends[0]);
  process_.emplace(options.program, arguments, FileDescriptor(ends[1]).get(), log_.get());

  const auto ready = nlohmann::json::parse(read_line(output), nullptr, /*allow_exceptions=*/false);
  if (!ready.contains("listen")) {
    const int status = stop();
    throw Error(Code::kUnavailable, fmt::format("the server did not start (exit status {}): {}",
                                                status, last_message(log())));
  }
  address_ = ready.at("listen").at(0);
  if (options.metrics != "off") metrics_address_ = ready.at("metrics");
}

LocalServer::~LocalServer() {
  stop();
}

std::string LocalServer::log() const {
  std::string text;
  std::array<char, 4096> block;
  while (const auto count = check_errno(
             ::pread(log_.get(), block.data(), block.size(), text.size()), "reading the log")) {
    text.append(block.data(), count);
  }
  return text;
}

int LocalServer::stop() {
  process_->signal(SIGTERM);
  if (!process_->ends_within(kTimeToExit)) process_->signal(SIGKILL);
  return process_->wait();
}

}  // namespace pointserve::client
