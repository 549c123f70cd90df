#include "server/access/rereader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "server/log.hpp"

namespace pointserve::server {
namespace {

// False if a stop is requested meanwhile.
bool sleep_a_second(const std::stop_token& stop) {
  std::mutex own;
  std::unique_lock lock(own);
  return !std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1),
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace

std::jthread start_rereading(std::string flag, const std::vector<std::filesystem::path>& files,
                             std::function<void()> read_again) {
  // A pipe, as from a shell's <(...), can be read only once.
  if (std::ranges::any_of(files, [](const auto& file) { return is_fifo(file); })) return {};
  return std::jthread(
      [flag = std::move(flag), read_again = std::move(read_again)](const std::stop_token& stop) {
        for (bool failing = false; sleep_a_second(stop);) {
          try {
            read_again();
            failing = false;
          } catch (const std::exception& error) {
            if (std::exchange(failing, true)) continue;
            log::warn(fmt::format("{}: {}; what was last usable stays in use", flag, error.what()));
          }
        }
      });
}

}  // namespace pointserve::server
