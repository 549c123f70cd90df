#include "server/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include "server/core/text.hpp"

namespace pointserve::server::log {
namespace {

constexpr std::size_t kMaxLineBytes = 4096;

void write(spdlog::level::level_enum level, std::string_view message) {
  static spdlog::logger logger("", std::make_shared<spdlog::sinks::stderr_color_sink_mt>());
  logger.log(level, spdlog::string_view_t(printable(message, kMaxLineBytes)));
}

}  // namespace

void info(std::string_view message) {
  write(spdlog::level::info, message);
}

void warn(std::string_view message) {
  write(spdlog::level::warn, message);
}

void error(std::string_view message) {
  write(spdlog::level::err, message);
}

}  // namespace pointserve::server::log
