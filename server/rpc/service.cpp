#include "server/rpc/service.hpp"

#include "pointserve/v1/service.grpc.pb.h"
#include "server/core/serial_worker.hpp"
#include "server/log.hpp"
#include "server/rpc/credentials.hpp"
#include "server/rpc/stream_call.hpp"
#include "server/rpc/unary_call.hpp"
#include "server/warm_up.hpp"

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
  auto& request = *(frame.add_operations()->*kRequest)();
  call.decode(request);
  if constexpr (requires { request.delivery(); }) {
    if (request.delivery().mode() == v1::DELIVERY_MODE_UNSPECIFIED) {
      request.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
    }
  }
  call.run(std::move(frame), [](v1::FrameResult& result) {
    v1::OperationResult& only = *result.mutable_results(0);
    const auto code = static_cast<Code>(only.outcome().code());
    if (code != Code::kOk) throw Error(code, only.outcome().message());
    auto* response = (only.*kResponse)();
    response->set_allocated_execution(result.release_execution());
    return std::unique_ptr<Message>(response);
  });
}

void load_model(Backend& backend, UnaryCall& call) {
  v1::LoadModelRequest request;
  call.decode(request);
  const Models fresh = backend.models.open(request.name());
  warm_up(backend, fresh);
  backend.models.adopt(fresh);
  log::info("loaded model " + request.name());
  v1::LoadModelResponse response;
  describe(request.name(), *fresh.find(request.name()), *response.mutable_model());
  call.reply(response);
}

void unload_model(Backend& backend, UnaryCall& call) {
  v1::UnloadModelRequest request;
  call.decode(request);
  backend.models.remove(request.name());
  log::info("unloaded model " + request.name());
  call.reply(v1::UnloadModelResponse());
}

void load_map(Backend& backend, UnaryCall& call) {
  v1::LoadMapRequest request;
  call.decode(request);
  v1::LoadMapResponse response;
  describe(request.name(), *backend.maps.load(request.name()), *response.mutable_map());
  log::info("loaded map " + request.name());
  call.reply(response);
}

void unload_map(Backend& backend, UnaryCall& call) {
  v1::UnloadMapRequest request;
  call.decode(request);
  backend.maps.remove(request.name());
  log::info("unloaded map " + request.name());
  call.reply(v1::UnloadMapResponse());
}

class Service final : public RawService {
 public:
  explicit Service(Backend& backend) : backend_(backend), dispatcher_(backend) {}

 private:
  using Call = grpc::CallbackServerContext;
  using Bytes = grpc::ByteBuffer;
  using Reactor = grpc::ServerUnaryReactor;

  Reactor* Run(Call* context, const Bytes* in, Bytes* out) override {
    return unary(run_, context, in, out)->handle(run_frame);
  }

  grpc::ServerBidiReactor<Bytes, Bytes>* Stream(Call* context) override {
    return start_stream(dispatcher_, stream_, *context);
  }

  Reactor* Filter(Call* context, const Bytes* in, Bytes* out) override {
    return unary(filter_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_filter, &v1::OperationResult::release_filter>);
  }

  Reactor* Search(Call* context, const Bytes* in, Bytes* out) override {
    return unary(search_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_search, &v1::OperationResult::release_search>);
  }

  Reactor* Register(Call* context, const Bytes* in, Bytes* out) override {
    return unary(register_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_registration,
                           &v1::OperationResult::release_registration>);
  }

  Reactor* Infer(Call* context, const Bytes* in, Bytes* out) override {
    return unary(infer_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_infer, &v1::OperationResult::release_infer>);
  }

  Reactor* DetectFeatures(Call* context, const Bytes* in, Bytes* out) override {
    return unary(detect_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_detect, &v1::OperationResult::release_detect>);
  }

  Reactor* MatchFeatures(Call* context, const Bytes* in, Bytes* out) override {
    return unary(match_, context, in, out)
        ->handle(run_plain<&v1::Operation::mutable_match, &v1::OperationResult::release_match>);
  }

  Reactor* Release(Call* context, const Bytes* in, Bytes* out) override {
    return unary(release_, context, in, out)->handle([this, context](UnaryCall& call) {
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
    return unary(status_, context, in, out)->handle([this, context](UnaryCall& call) {
      call.reply(status_for(backend_, *context));
    });
  }

  Reactor* ListSlowRequests(Call* context, const Bytes* in, Bytes* out) override {
    return unary(slow_, context, in, out)->handle([this](UnaryCall& call) {
      v1::ListSlowRequestsRequest request;
      call.decode(request);
      call.reply(backend_.slow_requests.list(request, Clock::now()));
    });
  }

  Reactor* LoadMap(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary(load_map_, context, in, out), load_map);
  }

  Reactor* UnloadMap(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary(unload_map_, context, in, out), unload_map);
  }

  Reactor* LoadModel(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary(load_model_, context, in, out), load_model);
  }

  Reactor* UnloadModel(Call* context, const Bytes* in, Bytes* out) override {
    return slowly(unary(unload_model_, context, in, out), unload_model);
  }

  // Off gRPC's threads, which frames need.
  Reactor* slowly(UnaryCall* call, void (*handler)(Backend&, UnaryCall&)) {
    return call->handle([=, this](UnaryCall&) {
      worker_.post([=, this] { call->handle([&](UnaryCall& same) { handler(backend_, same); }); });
    });
  }

  UnaryCall* unary(const Metrics::CallRecorder& recorder, Call* context, const Bytes* in,
                   Bytes* out) {
    return new UnaryCall(dispatcher_, recorder, *context, *in, *out);
  }

  Backend& backend_;
  Dispatcher dispatcher_;
  const Metrics::CallRecorder run_ = backend_.metrics.call_recorder("Run");
  const Metrics::CallRecorder stream_ = backend_.metrics.call_recorder("Stream");
  const Metrics::CallRecorder filter_ = backend_.metrics.call_recorder("Filter");
  const Metrics::CallRecorder search_ = backend_.metrics.call_recorder("Search");
  const Metrics::CallRecorder register_ = backend_.metrics.call_recorder("Register");
  const Metrics::CallRecorder infer_ = backend_.metrics.call_recorder("Infer");
  const Metrics::CallRecorder detect_ = backend_.metrics.call_recorder("DetectFeatures");
  const Metrics::CallRecorder match_ = backend_.metrics.call_recorder("MatchFeatures");
  const Metrics::CallRecorder release_ = backend_.metrics.call_recorder("Release");
  const Metrics::CallRecorder status_ = backend_.metrics.call_recorder("Status");
  const Metrics::CallRecorder slow_ = backend_.metrics.call_recorder("ListSlowRequests");
  const Metrics::CallRecorder load_map_ = backend_.metrics.call_recorder("LoadMap");
  const Metrics::CallRecorder unload_map_ = backend_.metrics.call_recorder("UnloadMap");
  const Metrics::CallRecorder load_model_ = backend_.metrics.call_recorder("LoadModel");
  const Metrics::CallRecorder unload_model_ = backend_.metrics.call_recorder("UnloadModel");
  SerialWorker worker_;
};

}  // namespace

std::unique_ptr<grpc::Service> make_service(Backend& backend) {
  return std::make_unique<Service>(backend);
}

}  // namespace pointserve::server
