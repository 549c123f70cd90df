#include "server/log.hpp"

#ifdef POINTSERVE_GRPC_USES_ABSEIL_LOG
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink_registry.h>
#else
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#endif

namespace pointserve::server::log {
namespace {

// A library's errors are mostly a peer's, such as a failed handshake, and so only warnings here.
void forward(bool is_trouble, std::string_view source, std::string_view message) {
  static Throttle& throttle = *new Throttle;
  const Fields fields{{"source", source}};
  // Lesser lines come only when GRPC_VERBOSITY asks for them, and are then wanted whole.
  is_trouble ? throttle.write(Level::kWarning, message, fields)
             : write(Level::kInfo, message, fields);
}

}  // namespace

#ifdef POINTSERVE_GRPC_USES_ABSEIL_LOG
void capture_libraries() {
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      forward(entry.log_severity() > absl::LogSeverity::kInfo, entry.source_basename(),
              entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);
}
#else
void capture_libraries() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    forward(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->file, entry->message);
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char* file, int, const std::string& message) {
        forward(level > google::protobuf::LOGLEVEL_INFO, file, message);
      });
}
#endif

}  // namespace pointserve::server::log
