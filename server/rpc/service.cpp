#include "server/rpc/service.hpp"

#include "pointserve/v1/service.grpc.pb.h"
#include "server/core/serial_worker.hpp"
#include "server/log.hpp"
#include "server/plain_call.hpp"
#include "server/rpc/credentials.hpp"
#include "server/rpc/stream_call.hpp"
#include "server/rpc/unary_call.hpp"
#include "server/warm/warm_up.hpp"

namespace pointserve::server {
namespace {

using Message = google::protobuf::Message;
using Generated = v1::PointService;

// The generated service under a layer for each method, which makes that method take raw bytes.
template <template <class> class... Layers>
struct Layered {
  using Type = Generated::Service;
};

template <template <class> class First, template <class> class... Rest>
struct Layered<First, Rest...> {
  using Type = First<typename Layered<Rest...>::Type>;
};

using RawService = Layered<
    Generated::WithRawCallbackMethod_Run, Generated::WithRawCallbackMethod_Stream,
    Generated::WithRawCallbackMethod_Filter, Generated::WithRawCallbackMethod_Search,
    Generated::WithRawCallbackMethod_Register, Generated::WithRawCallbackMethod_Infer,
    Generated::WithRawCallbackMethod_DetectFeatures, Generated::WithRawCallbackMethod_MatchFeatures,
    Generated::WithRawCallbackMethod_Release, Generated::WithRawCallbackMethod_Status,
    Generated::WithRawCallbackMethod_ListSlowRequests, Generated::WithRawCallbackMethod_LoadMap,
    Generated::WithRawCallbackMethod_UnloadMap, Generated::WithRawCallbackMethod_LoadModel,
    Generated::WithRawCallbackMethod_UnloadModel>::Type;

void run_frame(UnaryCall& call) {
  v1::RunRequest request;
  call.decode(request);
  call.run(std::move(*request.mutable_frame()),
           [](v1::FrameResult& result) -> std::unique_ptr<Message> {
             auto response = std::make_unique<v1::RunResponse>();
             *response->mutable_result() = std::move(result);
             return response;
           });
}

// A plain call: a frame of one operation, whose outcome is the call's.
template <auto kRequest, auto kResponse>
void run_plain(UnaryCall& call) {
  v1::Frame frame;
  v1::Operation& operation = *frame.add_operations();
  call.decode(*(operation.*kRequest)());
  deliver_inline_by_default(operation);
  call.run(std::move(frame), [](v1::FrameResult& result) {
    v1::OperationResult& only = *result.mutable_results(0);
    throw_if_failed(only);
    auto* response = (only.*kResponse)();
    response->set_allocated_execution(result.release_execution());
    return std::unique_ptr<Message>(response);
  });
}

v1::LoadModelResponse load_model(Backend& backend, const v1::LoadModelRequest& request) {
  const Models fresh = backend.models.open(request.name());
  warm_up(backend, fresh);
  backend.models.adopt(fresh);
  log::info("loaded model " + request.name());
  v1::LoadModelResponse response;
  describe(request.name(), *fresh.find(request.name()), *response.mutable_model());
  return response;
}

v1::UnloadModelResponse unload_model(Backend& backend, const v1::UnloadModelRequest& request) {
  backend.models.remove(request.name());
  log::info("unloaded model " + request.name());
  return {};
}

v1::LoadMapResponse load_map(Backend& backend, const v1::LoadMapRequest& request) {
  v1::LoadMapResponse response;
  describe(request.name(), *backend.maps.load(request.name()), *response.mutable_map());
  log::info("loaded map " + request.name());
  return response;
}

v1::UnloadMapResponse unload_map(Backend& backend, const v1::UnloadMapRequest& request) {
  backend.maps.remove(request.name());
  log::info("unloaded map " + request.name());
  return {};
}

// One of those four.
template <class Request, class Response>
using Change = Response (*)(Backend&, const Request&);

class Service final : public RawService {
 public:
  explicit Service(Backend& backend) : backend_(backend), dispatcher_(backend) {}

 private:
  using Call = grpc::CallbackServerContext;
  using Bytes = grpc::ByteBuffer;
  using Reactor = grpc::ServerUnaryReactor;

  Reactor* Run(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Run", context, in, out)->handle(run_frame);
  }

  grpc::ServerBidiReactor<Bytes, Bytes>* Stream(Call* context) override {
    return start_stream(dispatcher_, *context);
  }

  Reactor* Filter(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Filter", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_filter, &v1::OperationResult::release_filter>);
  }

  Reactor* Search(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Search", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_search, &v1::OperationResult::release_search>);
  }

  Reactor* Register(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Register", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_registration,
                           &v1::OperationResult::release_registration>);
  }

  Reactor* Infer(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Infer", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_infer, &v1::OperationResult::release_infer>);
  }

  Reactor* DetectFeatures(Call* context, const Bytes* in, Bytes* out) override {
    return unary("DetectFeatures", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_detect, &v1::OperationResult::release_detect>);
  }

  Reactor* MatchFeatures(Call* context, const Bytes* in, Bytes* out) override {
    return unary("MatchFeatures", context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_match, &v1::OperationResult::release_match>);
  }

  Reactor* Release(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Release", context, in, out)->handle([this, context](UnaryCall& call) {
      v1::ReleaseRequest request;
      call.decode(request);
      const Identity identity = identity_of(backend_, *context);
      for (const std::string& handle : request.handles()) backend_.store.release(handle);
      for (const v1::Tracker& tracker : request.trackers()) {
        backend_.trackers.release({identity.name, tracker.name()}, tracker.epoch());
      }
      call.reply(v1::ReleaseResponse());
    });
  }

  Reactor* Status(Call* context, const Bytes* in, Bytes* out) override {
    return unary("Status", context, in, out)->handle([this, context](UnaryCall& call) {
      call.reply(status_for(backend_, *context));
    });
  }

  Reactor* ListSlowRequests(Call* context, const Bytes* in, Bytes* out) override {
    return unary("ListSlowRequests", context, in, out)->handle([this](UnaryCall& call) {
      v1::ListSlowRequestsRequest request;
      call.decode(request);
      call.reply(backend_.slow_requests.list(request, Clock::now()));
    });
  }

  Reactor* LoadMap(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary("LoadMap", context, in, out), load_map);
  }

  Reactor* UnloadMap(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary("UnloadMap", context, in, out), unload_map);
  }

  Reactor* LoadModel(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary("LoadModel", context, in, out), load_model);
  }

  Reactor* UnloadModel(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary("UnloadModel", context, in, out), unload_model);
  }

  // Off gRPC's threads, which frames need.
  template <class Request, class Response>
  Reactor* slowly(UnaryCall* call, Change<Request, Response> change) {
    return call->handle([=, this](UnaryCall&) {
      worker_.post([=, this] { call->handle([&](UnaryCall& same) { apply(change, same); }); });
    });
  }

  template <class Request, class Response>
  void apply(Change<Request, Response> change, UnaryCall& call) {
    Request request;
    call.decode(request);
    try {
      call.reply(change(backend_, request));
    } catch (...) {
      const Error error = current_error();
      failed_changes_.write(log::Level::kWarning, std::string(call.method()) + " failed",
                            {{"code", code_label(error.code())}, {"error", error.what()}});
      throw;
    }
  }

  UnaryCall* unary(std::string_view method, Call* context, const Bytes* in, Bytes* out) {
    return new UnaryCall(dispatcher_, method, *context, *in, *out);
  }

  Backend& backend_;
  Dispatcher dispatcher_;
  log::Throttle failed_changes_;
  SerialWorker worker_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_service(Backend& backend) {
  return std::make_unique<Service>(backend);
}

}  // namespace pointserve::server
