#include "server/metrics.hpp"

#include <fmt/core.h>
#include <prometheus/exposer.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "pointserve/v1/status.pb.h"
#include "pointserve/v1/stream.pb.h"
#include "server/frame/frame_plan.hpp"

namespace pointserve::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::MetricFamily;

const Histogram::BucketBoundaries& buckets() {
  static const Histogram::BucketBoundaries seconds{
      10e-6, 25e-6, 50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2.5e-3, 5e-3, 10e-3,
      25e-3, 50e-3, 0.1,   0.25,   0.5,    1,      2.5,  5,      10};
  return seconds;
}

// As gRPC's own Prometheus middleware spells them.
constexpr std::pair<Code, const char*> kCodeNames[] = {
    {Code::kOk, "OK"},
    {Code::kCancelled, "Canceled"},
    {Code::kInvalidArgument, "InvalidArgument"},
    {Code::kDeadlineExceeded, "DeadlineExceeded"},
    {Code::kNotFound, "NotFound"},
    {Code::kPermissionDenied, "PermissionDenied"},
    {Code::kResourceExhausted, "ResourceExhausted"},
    {Code::kFailedPrecondition, "FailedPrecondition"},
    {Code::kAborted, "Aborted"},
    {Code::kInternal, "Internal"},
    {Code::kUnavailable, "Unavailable"},
    {Code::kUnauthenticated, "Unauthenticated"}};

constexpr std::array<std::pair<Seconds Stages::*, const char*>, 5> kStages{
    {{&Stages::gather, "gather"},
     {&Stages::queue, "queue"},
     {&Stages::upload, "upload"},
     {&Stages::compute, "compute"},
     {&Stages::reply, "reply"}}};

constexpr std::string_view kMixed = "mixed";

double resident_bytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return static_cast<double>(resident_pages * ::sysconf(_SC_PAGESIZE));
}

// The metrics that are a view of the server's status.
class StatusMetrics : public prometheus::Collectable {
 public:
  explicit StatusMetrics(std::function<v1::StatusResponse()> status) : status_(std::move(status)) {}

  std::vector<MetricFamily> Collect() const override {
    const v1::StatusResponse status = status_();
    prometheus::Registry now;
    const auto gauge = [&now](const char* name, const char* help) -> auto& {
      return prometheus::BuildGauge().Name(name).Help(help).Register(now);
    };
    gauge("pointserve_info", "The server's version and device.")
        .Add({{"version", status.version()}, {"device", status.device()}}, 1);
    gauge("process_resident_memory_bytes", "The process's memory that is in RAM.")
        .Add({}, resident_bytes());
    gauge("pointserve_lanes", "Requests that can run at once.").Add({}, status.lanes());
    gauge("pointserve_busy_lanes", "Requests that are running.").Add({}, status.busy_lanes());
    gauge("pointserve_queue_depth", "Requests that wait for a lane.")
        .Add({}, status.queued_requests());
    auto& pools = gauge("pointserve_pool_bytes", "Memory in use, and its limit, by pool.");
    for (const v1::PoolStatus& pool : status.pools()) {
      pools.Add({{"pool", pool.name()}, {"state", "used"}}, pool.used_bytes());
      pools.Add({{"pool", pool.name()}, {"state", "capacity"}}, pool.capacity_bytes());
    }
    prometheus::BuildCounter()
        .Name("pointserve_device_allocations_total")
        .Help("Allocations of device or pinned memory. Warm requests add none.")
        .Register(now)
        .Add({})
        .Increment(status.device_allocations());
    return now.Collect();
  }

 private:
  std::function<v1::StatusResponse()> status_;
};

prometheus::Exposer listen_on(const std::string& address) {
  try {
    return prometheus::Exposer(address);
  } catch (const std::exception&) {
    throw invalid(fmt::format(
        "cannot serve metrics on {}: it is in use, or is not HOST:PORT; change --metrics",
        address));
  }
}

struct HttpServer {
  HttpServer(const std::string& address, std::function<v1::StatusResponse()> status)
      : gauges(std::make_shared<StatusMetrics>(std::move(status))), exposer(listen_on(address)) {
    exposer.RegisterCollectable(gauges);
  }

  std::shared_ptr<StatusMetrics> gauges;
  prometheus::Exposer exposer;
};

}  // namespace

std::string_view operation_label(const v1::Frame& frame) {
  const auto& all = frame.operations();
  const bool alike = !all.empty() && std::ranges::all_of(all, [&](const v1::Operation& operation) {
    return operation.kind_case() == all[0].kind_case();
  });
  if (!alike || all[0].kind_case() == v1::Operation::KIND_NOT_SET) return kMixed;
  return v1::Operation::descriptor()->FindFieldByNumber(all[0].kind_case())->name();
}

std::string_view code_label(Code code) {
  return std::ranges::find(kCodeNames, code, &std::pair<Code, const char*>::first)->second;
}

struct Metrics::State {
  Family<Counter>& counters(const char* name, const char* help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }
  Family<Histogram>& histograms(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();

  Family<Counter>& handled = counters("grpc_server_handled_total", "Calls that have ended.");
  Family<Histogram>& handling =
      histograms("grpc_server_handling_seconds", "From a call's arrival to its end.");
  Family<Counter>& skipped =
      counters("pointserve_skipped_frames_total", "Frames of streams that were skipped.");
  Counter& superseded = skipped.Add({{"reason", "superseded"}});
  Counter& too_old = skipped.Add({{"reason", "too_old"}});
  Family<Counter>& failures =
      counters("pointserve_failures_total", "Frames and operations that failed, on any transport.");
  Counter& graph_misses =
      counters("pointserve_graph_misses_total", "Launches for which no graph was ready.").Add({});
  Counter& reruns = counters("pointserve_reruns_total", "Launches beyond a frame's first.").Add({});
  Counter& reserve_uses =
      counters("pointserve_reserve_uses_total", "Frames that outgrew their lane's memory.").Add({});
  Counter& bounds_exceeded = counters("pointserve_compute_bound_exceeded_total",
                                      "Inferences that took longer than their stated bound.")
                                 .Add({});
  std::map<std::string_view, std::array<Histogram*, kStages.size()>> stages_by_operation;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  Family<Histogram>& family = state_->histograms("pointserve_stage_seconds", "A frame's stages.");
  const auto add_kind = [&](std::string_view operation) {
    for (std::size_t i = 0; i < kStages.size(); ++i) {
      state_->stages_by_operation[operation][i] = &family.Add(
          {{"operation", std::string(operation)}, {"stage", kStages[i].second}}, buckets());
    }
  };
  add_kind(kMixed);
  const auto& kinds = *v1::Operation::descriptor()->FindOneofByName("kind");
  for (int i = 0; i < kinds.field_count(); ++i) add_kind(kinds.field(i)->name());
  // A series that began with its first failure would show no increase for it.
  for (const auto& [code, name] : kCodeNames) {
    if (code != Code::kOk) state_->failures.Add({{"code", name}});
  }
  prometheus::BuildGauge()
      .Name("process_start_time_seconds")
      .Help("When the server started, in Unix time.")
      .Register(*state_->registry)
      .Add({})
      .SetToCurrentTime();
}

Metrics::~Metrics() = default;

Metrics::Endpoint Metrics::serve(const std::string& address,
                                 std::function<v1::StatusResponse()> status) {
  const auto server = std::make_shared<HttpServer>(address, std::move(status));
  server->exposer.RegisterCollectable(state_->registry);
  const int port = server->exposer.GetListeningPorts().front();
  return {address.substr(0, address.rfind(':') + 1) + std::to_string(port), server};
}

Metrics::CallRecorder Metrics::call_recorder(const std::string& method) {
  prometheus::Labels labels{{"grpc_service", "pointserve.v1.PointService"},
                            {"grpc_method", method},
                            {"grpc_type", method == "Stream" ? "bidi_stream" : "unary"}};
  Histogram* handling = &state_->handling.Add(labels, buckets());
  std::map<Code, Counter*> handled;
  for (const auto& [code, name] : kCodeNames) {
    labels["grpc_code"] = name;
    handled[code] = &state_->handled.Add(labels);
  }
  return [handling, handled](Code code, Seconds elapsed) {
    handled.at(code)->Increment();
    handling->Observe(elapsed.count());
  };
}

void Metrics::record(std::string_view operation, const Stages& stages, const FrameCost& cost) {
  const auto& histograms = state_->stages_by_operation.at(operation);
  for (std::size_t i = 0; i < kStages.size(); ++i) {
    histograms[i]->Observe((stages.*kStages[i].first).count());
  }
  state_->graph_misses.Increment(cost.graph_misses);
  state_->reruns.Increment(cost.reruns);
  if (cost.used_reserve) state_->reserve_uses.Increment();
}

// A frame has one clock, so only an inference that is alone in its frame can be judged.
void Metrics::record(const v1::FrameResult& result) {
  const double bound =
      result.results_size() == 1 ? result.results(0).infer().compute_bound_ms() : 0;
  if (bound > 0 && result.execution().timing().compute_ms() > bound) {
    state_->bounds_exceeded.Increment();
  }
}

void Metrics::record_failure(Code code) {
  state_->failures.Add({{"code", std::string(code_label(code))}}).Increment();
}

void Metrics::record(v1::SkipReason reason) {
  (reason == v1::SKIP_REASON_SUPERSEDED ? state_->superseded : state_->too_old).Increment();
}

}  // namespace pointserve::server
