#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "server/core/clock.hpp"

namespace pointserve::server {

struct WarmUp;

inline constexpr std::uint64_t kMebibyte = 1 << 20;
inline constexpr std::uint64_t kGibibyte = 1 << 30;

// A bound, and the flag that sets it, so that a refusal can name both.
struct Limit {
  std::uint64_t value = UINT64_MAX;
  const char* flag = "";
  bool is_default = true;
};

// For each priority.
struct QueueLimits {
  Limit requests{256, "--queue-requests"};
  Limit bytes{kGibibyte, "--queue-memory"};
};

struct QuotaLimits {
  Limit client_count;
  Limit client_bytes;
  Limit total_count;
  Limit total_bytes;
};

// docs/security.md describes these.
struct AccessConfig {
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  std::filesystem::path tls_client_ca;
  std::filesystem::path token_file;
  std::filesystem::path admin_token_file;
  std::vector<std::string> admin_clients;
  std::string health;  // Empty for no port of its own.
  bool insecure = false;

  bool has_tls() const { return !tls_cert.empty(); }
  bool checks_clients() const {
    return !tls_client_ca.empty() || !token_file.empty() || !admin_token_file.empty();
  }
};

// docs/server.md describes each setting.
struct Config {
  std::vector<std::string> listen{"127.0.0.1:50151"};
  std::string metrics = "127.0.0.1:9464";
  std::string local_socket;  // Empty for an abstract name of the server's choosing.
  std::string device = "auto";
  std::filesystem::path models;
  std::filesystem::path maps;
  double map_leaf = 0.25;
  AccessConfig access;
  std::vector<std::shared_ptr<const WarmUp>> warm_ups;
  Seconds shutdown_delay{0};
  Seconds shutdown_timeout{20};

  Limit lanes{4, "--lanes"};
  Limit lane_memory{512 * kMebibyte, "--lane-memory"};
  Limit lane_staging{128 * kMebibyte, "--lane-staging"};
  Limit reserve_memory{16 * kGibibyte, "--reserve-memory"};
  Limit reserve_staging{2 * kGibibyte, "--reserve-staging"};

  Limit request_bytes{512 * kMebibyte, "--max-request-size"};
  Limit operations{64, "--max-operations"};
  Limit high_priority_bytes{16 * kMebibyte, "--high-priority-size"};
  Limit stream_window{8, "--stream-window"};
  QueueLimits queue;

  QuotaLimits replies{.client_bytes{2 * kGibibyte, "--client-reply-memory"},
                      .total_bytes{4 * kGibibyte, "--reply-memory"}};
  QuotaLimits residents{.client_count{256, "--client-resident-clouds"},
                        .client_bytes{512 * kMebibyte, "--client-resident-memory"},
                        .total_count{16384, "--resident-clouds"},
                        .total_bytes{kGibibyte, "--resident-memory"}};
  Seconds resident_timeout{300};
  QuotaLimits leases{.client_count{256, "--client-leases"},
                     .client_bytes{kGibibyte, "--client-lease-memory"},
                     .total_count{4096, "--leases"},
                     .total_bytes{4 * kGibibyte, "--lease-memory"}};
  QuotaLimits connections{.client_count{64, "--client-local-connections"},
                          .total_count{256, "--local-connections"}};
};

}  // namespace pointserve::server
