#pragma once

// What the server and its clients must agree on, beyond the messages.
namespace pointserve::wire {

// A header in which a client names itself.
inline constexpr char kClientHeader[] = "pointserve-client";
// A trailer of Status; see local.proto.
inline constexpr char kPassTrailer[] = "pointserve-pass-bin";
// Starts the UNAVAILABLE of a request that may have made the device fail, and so is not repeated.
inline constexpr char kRanAtFailure[] = "while this request ran, ";

// A peer that has lost power sends no reset. So each end pings after this long in silence, and
// hangs up if the answer takes as long again. Clients ping only during a call.
inline constexpr int kClientKeepaliveMs = 10'000;
inline constexpr int kServerKeepaliveMs = 20'000;
// The server hangs up on a client that pings more often.
inline constexpr int kShortestPingIntervalMs = kClientKeepaliveMs / 2;

// gRPC's channel arguments for that, each given to `set` with its value.
template <class Set>
void set_keepalive(int milliseconds, Set set) {
  set("grpc.keepalive_time_ms", milliseconds);
  // This is also TCP_USER_TIMEOUT, which ends a write on a dead link.
  set("grpc.keepalive_timeout_ms", milliseconds);
  set("grpc.http2.ping_timeout_ms", milliseconds);
  // Or pings would stop on a stream that is idle.
  set("grpc.http2.max_pings_without_data", 0);
}

}  // namespace pointserve::wire
