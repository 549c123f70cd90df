#include "server/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <array>
#include <nlohmann/json.hpp>

#include "server/core/text.hpp"

namespace pointserve::server::log {
namespace {

constexpr std::size_t kMaxTextBytes = 4096;

struct Log {
  spdlog::logger lines{"", std::make_shared<spdlog::sinks::stderr_color_sink_mt>()};
  std::atomic<Format> format = Format::kText;
};

// Never destroyed, since gRPC's threads outlive main().
Log& the_log() {
  static Log& log = *new Log;
  return log;
}

spdlog::level::level_enum to_spdlog(Level level) {
  using namespace spdlog::level;
  return std::array{level_enum::debug, level_enum::info, level_enum::warn,
                    level_enum::err}[static_cast<std::size_t>(level)];
}

std::string to_json(std::string_view text) {
  return nlohmann::json(printable(text, kMaxTextBytes)).dump();
}

template <class Number>
std::string to_json(Number number) {
  return nlohmann::json(number).dump();
}

void append(const Field& field, Format format, std::string& line) {
  const std::string value = std::visit([](auto given) { return to_json(given); }, field.value);
  line += format == Format::kJson ? fmt::format(R"(,"{}":{})", field.name, value)
                                  : fmt::format(" {}={}", field.name, value);
}

void write_line(Level level, std::string_view message, Fields fields, std::uint64_t suppressed) {
  const Format format = the_log().format;
  std::string line = format == Format::kJson ? to_json(message) : printable(message, kMaxTextBytes);
  for (const Field& field : fields) append(field, format, line);
  if (suppressed > 0) append({"suppressed", suppressed}, format, line);
  the_log().lines.log(to_spdlog(level), spdlog::string_view_t(line));
}

}  // namespace

void set_level(Level lowest) {
  the_log().lines.set_level(to_spdlog(lowest));
}

void set_format(Format format) {
  the_log().format = format;
  if (format == Format::kText) return the_log().lines.set_pattern("%+");
  the_log().lines.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%fZ","level":"%l","message":%v})",
                              spdlog::pattern_time_type::utc);
}

bool is_enabled(Level level) {
  return the_log().lines.should_log(to_spdlog(level));
}

void write(Level level, std::string_view message, Fields fields) {
  if (is_enabled(level)) write_line(level, message, fields, 0);
}

void info(std::string_view message) {
  write(Level::kInfo, message);
}

void warn(std::string_view message) {
  write(Level::kWarning, message);
}

void error(std::string_view message) {
  write(Level::kError, message);
}

void Throttle::write(Level level, std::string_view message, Fields fields, Clock::time_point now) {
  if (!is_enabled(level)) return;
  if (const auto suppressed = admit(now)) write_line(level, message, fields, *suppressed);
}

std::optional<std::uint64_t> Throttle::admit(Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (now >= second_ends_) {
    second_ends_ = now + std::chrono::seconds(1);
    written_ = 0;
  }
  if (written_ == kLinesPerSecond) {
    ++suppressed_;
    return std::nullopt;
  }
  ++written_;
  return std::exchange(suppressed_, 0);
}

}  // namespace pointserve::server::log
