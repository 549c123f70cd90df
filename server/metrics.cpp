#include "server/metrics.hpp"

#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <array>

#include "pointserve/v1/service.pb.h"
#include "pointserve/v1/stream.pb.h"
#include "server/frame/frame_plan.hpp"

namespace pointserve::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;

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

struct MethodMetrics {
  Histogram* handling;
  std::map<Code, Counter*> handled;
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

  void add_method(const google::protobuf::MethodDescriptor& method) {
    prometheus::Labels labels{{"grpc_service", std::string(method.service()->full_name())},
                              {"grpc_method", std::string(method.name())},
                              {"grpc_type", method.client_streaming() ? "bidi_stream" : "unary"}};
    MethodMetrics& calls = calls_by_method[method.name()];
    calls.handling = &handling.Add(labels, buckets());
    for (const auto& [code, name] : kCodeNames) {
      labels["grpc_code"] = name;
      calls.handled[code] = &handled.Add(labels);
    }
  }

  void add_operation(std::string_view operation) {
    for (std::size_t i = 0; i < kStages.size(); ++i) {
      stages_by_operation[operation][i] = &stages.Add(
          {{"operation", std::string(operation)}, {"stage", kStages[i].second}}, buckets());
    }
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();

  Family<Counter>& handled = counters("grpc_server_handled_total", "Calls that have ended.");
  Family<Histogram>& handling =
      histograms("grpc_server_handling_seconds", "From a call's arrival to its end.");
  Family<Histogram>& stages = histograms("pointserve_stage_seconds", "A frame's stages.");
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
  std::map<std::string_view, MethodMetrics> calls_by_method;
  std::map<std::string_view, std::array<Histogram*, kStages.size()>> stages_by_operation;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {
  const auto& service = *v1::RunRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) state_->add_method(*service.method(i));
  state_->add_operation(kMixed);
  const auto& kinds = *v1::Operation::descriptor()->FindOneofByName("kind");
  for (int i = 0; i < kinds.field_count(); ++i) state_->add_operation(kinds.field(i)->name());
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

std::shared_ptr<prometheus::Collectable> Metrics::collectable() const {
  return state_->registry;
}

void Metrics::record_call(std::string_view method, Code code, Seconds elapsed) {
  const MethodMetrics& calls = state_->calls_by_method.at(method);
  calls.handled.at(code)->Increment();
  calls.handling->Observe(elapsed.count());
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
