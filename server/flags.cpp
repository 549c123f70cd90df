#include "server/flags.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <charconv>
#include <map>

#include "common/access/address.hpp"
#include "common/wire/codec.hpp"
#include "server/config_file/config_file.hpp"
#include "server/core/error.hpp"
#include "server/log.hpp"
#include "server/numbers.hpp"

namespace pointserve::server {
namespace {

// Far above any machine, and far below where sums and products would overflow.
constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 48;
constexpr std::uint64_t kMaxCount = 1'000'000;

std::string check_device(const std::string& device) {
  const std::string ordinal = device.starts_with("cuda:") ? device.substr(5) : "";
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const bool valid =
      device == "auto" || device == "cpu" || device == "cuda" ||
      (!ordinal.empty() && ordinal.size() < 4 && std::ranges::all_of(ordinal, is_digit));
  return valid ? "" : "it must be auto, cpu, cuda or cuda:N";
}

// An unset variable in a script must not turn a check off.
std::string check_given(const std::string& value) {
  return value.empty() ? "it is empty; give it a value, or leave it out" : "";
}

// gRPC would take port 443 for none, and wrap one that is too large around.
std::string check_port(const std::string& address) {
  if (address == "off" || access::hosts_of(address).empty()) return "";
  const std::string_view text = std::string_view(address).substr(address.rfind(':') + 1);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  const bool valid = error == std::errc() && end == text.data() + text.size();
  return valid ? "" : "it must be HOST:PORT, with a port from 0 to 65535";
}

// `read` takes the flag's text, and throws if that is wrong.
CLI::Option* add_number(CLI::App& app, const char* flag, const char* help,
                        const std::function<void(std::string_view)>& read) {
  const auto apply = [flag, read](const std::string& text) {
    try {
      read(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(flag, error.what());
    }
  };
  return app.add_option_function<std::string>(flag, apply, help);
}

// Adds the flags of limits under one heading of the help.
class Section {
 public:
  Section(CLI::App& app, const char* title) : app_(app), title_(title) {}

  Section& count(Limit& limit, const char* help, std::uint64_t lowest = 0,
                 std::uint64_t highest = kMaxCount) {
    add(limit, help, [=](std::string_view text) { return read_count(text, lowest, highest); })
        ->type_name("N")
        ->default_str(std::to_string(limit.value));
    return *this;
  }

  Section& size(Limit& limit, const char* help, std::uint64_t highest = kMaxBytes) {
    add(limit, help, [=](std::string_view text) { return read_size(text, highest); })
        ->type_name("SIZE")
        ->default_str(show_size(limit.value));
    return *this;
  }

 private:
  CLI::Option* add(Limit& limit, const char* help, auto read) {
    const auto set = [&limit, read](std::string_view text) {
      limit.value = read(text);
      limit.is_default = false;
    };
    return add_number(app_, limit.flag, help, set)->group(title_);
  }

  CLI::App& app_;
  const char* title_;
};

CLI::Option* add_seconds(CLI::App& app, const char* flag, Seconds& time, const char* help,
                         double lowest, double highest) {
  const auto set = [=, &time](std::string_view text) {
    time = Seconds(read_number(text, lowest, highest));
  };
  return add_number(app, flag, help, set)
      ->type_name("SECONDS")
      ->default_str(fmt::format("{}", time.count()));
}

// Adds a flag that takes one of several words, and passes what the word stands for to `apply`.
template <class T>
CLI::Option* add_choice(CLI::App& app, const char* flag, const std::map<std::string, T>& choices,
                        void (*apply)(T), const char* help) {
  return app
      .add_option_function<std::string>(
          flag, [=](const std::string& word) { apply(choices.at(word)); }, help)
      ->check(CLI::IsMember(choices).description(""));
}

// The log's flags take effect at once, so that the errors of the others obey them.
void add_operation(CLI::App& app, Config& config) {
  using enum log::Level;
  add_choice<log::Format>(app, "--log-format",
                          {{"text", log::Format::kText}, {"json", log::Format::kJson}},
                          log::set_format, "Of the log, on standard error")
      ->type_name("text|json")
      ->default_str("text");
  add_choice<log::Level>(app, "--log-level",
                         {{"debug", kDebug},
                          {"info", kInfo},
                          {"warning", kWarning},
                          {"warn", kWarning},
                          {"error", kError}},
                         log::set_level,
                         "The least that is logged; debug has a line for every frame")
      ->type_name("debug|info|warning|error")
      ->default_str("info");
  add_seconds(app, "--shutdown-delay", config.shutdown_delay,
              "After SIGTERM, serve this long with health NOT_SERVING", 0, 86400);
  add_seconds(app, "--shutdown-timeout", config.shutdown_timeout,
              "Then wait at most this long for the calls that were accepted", 0, 86400);
}

// Last, so that the command line's own flags have been applied when the file is read.
void add_config_file(CLI::App& app, Config& config) {
  app.add_option_function<std::string>(
         "--config", [&](const std::string& file) { apply_config_file(file, app, config); },
         "TOML whose keys are these flags, which override it, and what to warm")
      ->type_name("FILE")
      ->configurable(false);
}

void add_addresses(CLI::App& app, Config& config) {
  app.add_option("--listen", config.listen, "Where to serve gRPC; may be repeated")
      ->type_name("HOST:PORT|unix:PATH")
      ->check(check_port)
      ->default_str(config.listen.front());
  app.add_option("--metrics", config.metrics, "Where to serve Prometheus metrics")
      ->type_name("HOST:PORT|off")
      ->capture_default_str();
  app.add_option("--local-socket", config.local_socket,
                 "Where to offer shared memory; a random abstract name by default")
      ->type_name("PATH|off");
  app.add_option("--device", config.device, "auto takes the CPU only if there is no GPU")
      ->type_name("auto|cpu|cuda[:N]")
      ->check(check_device)
      ->capture_default_str();
  app.add_option("--models", config.models, "A folder of model folders, or one model folder")
      ->type_name("DIR");
  app.add_option("--maps", config.maps, "A folder of clouds to localise in")->type_name("DIR");
  add_number(app, "--map-leaf", "The voxel size at which maps are downsampled",
             [&config](std::string_view text) { config.map_leaf = read_number(text, 1e-6, 1e6); })
      ->type_name("LENGTH")
      ->default_str(fmt::format("{}", config.map_leaf));
}

void add_access(CLI::App& app, AccessConfig& access) {
  constexpr char kGroup[] = "Access";
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->check(check_given)->group(kGroup);
  };
  add("--tls-cert", access.tls_cert, "FILE", "Serve TLS with this certificate chain, in PEM");
  add("--tls-key", access.tls_key, "FILE", "Its private key");
  add("--tls-client-ca", access.tls_client_ca, "FILE",
      "Require of each client a certificate from these authorities");
  add("--token-file", access.token_file, "FILE", "Require of each call a token; one a line");
  add("--admin-token-file", access.admin_token_file, "FILE",
      "Tokens that may also load and unload, and see other clients");
  add("--admin-client", access.admin_clients, "NAME",
      "A certificate's name that may do the same; may be repeated");
  app.add_option_function<std::string>(
         "--health",
         [&access](const std::string& address) { access.health = address == "off" ? "" : address; },
         "Serve gRPC's health checks alone, to anyone, here")
      ->type_name("HOST:PORT|off")
      ->check(check_port)
      ->group(kGroup);
  app.add_flag("--insecure", access.insecure, "Listen beyond loopback without TLS or credentials")
      ->group(kGroup);
}

void add_limits(CLI::App& app, Config& config) {
  Section(app, "Lanes")
      .count(config.lanes, "Requests that run at once", 1, 64)
      .size(config.lane_memory, "Device memory of each lane")
      .size(config.lane_staging, "Pinned memory of each lane")
      .size(config.reserve_memory, "Device memory that larger requests may borrow")
      .size(config.reserve_staging, "Pinned memory that larger requests may borrow");
  Section(app, "Admission")
      .size(config.request_bytes, "The largest message", wire::kMaxMessageBytes)
      .count(config.operations, "The most operations, and the most inputs, in a frame", 1)
      .size(config.high_priority_bytes, "A frame that reads more has low priority by default")
      .count(config.queue.requests, "Requests of each priority that may wait")
      .size(config.queue.bytes, "The bytes that those of each priority may hold")
      .count(config.stream_window, "Frames in flight on each stream", 1, 1024)
      .size(config.replies.total_bytes, "Replies not yet read")
      .size(config.replies.client_bytes, "The same, for one client");
  Section(app, "Resident clouds")
      .size(config.residents.total_bytes, "Device memory for them, allocated at the start")
      .size(config.residents.client_bytes, "The same, for one client")
      .count(config.residents.total_count, "Their number")
      .count(config.residents.client_count, "The same, for one client");
  add_seconds(app, "--resident-timeout", config.resident_timeout,
              "A cloud unused for this long is released", 1e-3, 1e9)
      ->group("Resident clouds");
  Section(app, "Shared memory")
      .size(config.leases.total_bytes, "Leased memory")
      .size(config.leases.client_bytes, "The same, for one client")
      .count(config.leases.total_count, "Leases")
      .count(config.leases.client_count, "The same, for one client")
      .count(config.connections.total_count, "Connections to the local socket")
      .count(config.connections.client_count, "The same, for one process");
}

}  // namespace

std::optional<Config> parse_flags(int argc, const char* const* argv) {
  Config config;
  CLI::App app("Serves point-cloud filters, registration and sparse networks from a GPU.",
               "pointserve-server");
  app.set_version_flag("--version", POINTSERVE_VERSION);
  app.footer("A SIZE is in bytes, or has a unit: 512MiB, 1.5GiB.");
  add_addresses(app, config);
  add_access(app, config.access);
  add_operation(app, config);
  add_limits(app, config);
  add_config_file(app, config);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    app.exit(done);
    return std::nullopt;
  }
  return config;
}

}  // namespace pointserve::server
