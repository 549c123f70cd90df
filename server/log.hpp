#pragma once

#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <optional>
#include <string_view>
#include <variant>

#include "server/core/clock.hpp"

// The log, on standard error. Whatever a message or a field holds, it stays one printable line.
namespace pointserve::server::log {

enum class Level { kDebug, kInfo, kWarning, kError };
enum class Format { kText, kJson };

struct Field {
  const char* name;
  std::variant<std::uint64_t, double, std::string_view> value;
};
using Fields = std::initializer_list<Field>;

void set_level(Level lowest);
void set_format(Format format);
bool is_enabled(Level level);

void write(Level level, std::string_view message, Fields fields = {});
void info(std::string_view message);
void warn(std::string_view message);
void error(std::string_view message);

// For lines that clients can cause, so that they cannot fill a disk. Thread-safe.
class Throttle {
 public:
  static constexpr int kLinesPerSecond = 10;

  // The next line that gets through says how many did not, as `suppressed`.
  void write(Level level, std::string_view message, Fields fields = {},
             Clock::time_point now = Clock::now());

 private:
  // The lines left out since the last, if this one may be written.
  std::optional<std::uint64_t> admit(Clock::time_point now);

  std::mutex mutex_;
  Clock::time_point second_ends_;
  int written_ = 0;
  std::uint64_t suppressed_ = 0;
};

// From now on, what gRPC and protobuf have to say goes to this log, in its format.
void capture_libraries();

}  // namespace pointserve::server::log
