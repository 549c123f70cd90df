// What a scan's round trip costs in stock gRPC on this machine, with a handler that does nothing.
// With --serve it prints its address instead, and answers others until its standard input ends.

#include <fmt/core.h>
#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>

#include "pointserve/v1/service.grpc.pb.h"

namespace pointserve::bench {
namespace {

constexpr std::size_t kRequestBytes = 2'000'000;
constexpr std::size_t kReplyBytes = 83'000;
constexpr std::size_t kRounds = 1000;

void fill(v1::PointCloud& cloud, std::size_t bytes) {
  cloud.mutable_buffer()->mutable_data()->resize(bytes);
}

void fill(v1::Frame& frame) {
  fill(*frame.add_inputs()->mutable_cloud(), kRequestBytes);
}

void fill(v1::FrameResult& result) {
  fill(*result.add_results()->mutable_filter()->mutable_cloud(), kReplyBytes);
}

class EmptyService final : public v1::PointService::Service {
  using Frames = grpc::ServerReaderWriter<v1::StreamResponse, v1::StreamRequest>;

  grpc::Status Run(grpc::ServerContext* /*context*/, const v1::RunRequest* /*request*/,
                   v1::RunResponse* response) override {
    fill(*response->mutable_result());
    return grpc::Status::OK;
  }

  grpc::Status Stream(grpc::ServerContext* /*context*/, Frames* frames) override {
    v1::StreamResponse response;
    fill(*response.mutable_result());
    for (v1::StreamRequest request; frames->Read(&request);) frames->Write(response);
    return grpc::Status::OK;
  }
};

// As JSON.
std::string percentiles(const std::function<bool()>& exchange) {
  std::vector<double> times(kRounds);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    if (!exchange()) throw std::runtime_error("a call failed");
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return fmt::format(R"({{"p50": {}, "p99": {}}})", times[kRounds / 2], times[kRounds * 99 / 100]);
}

std::string time_unary(v1::PointService::Stub& stub) {
  v1::RunRequest request;
  fill(*request.mutable_frame());
  return percentiles([&] {
    grpc::ClientContext context;
    v1::RunResponse response;
    return stub.Run(&context, request, &response).ok();
  });
}

std::string time_stream(v1::PointService::Stub& stub) {
  v1::StreamRequest request;
  fill(*request.mutable_frame());
  grpc::ClientContext context;
  const auto stream = stub.Stream(&context);
  v1::StreamResponse response;
  std::string times =
      percentiles([&] { return stream->Write(request) && stream->Read(&response); });
  stream->WritesDone();
  if (!stream->Finish().ok()) throw std::runtime_error("the stream failed");
  return times;
}

void run(bool serve) {
  grpc_init();  // Never undone, as gRPC's shutdown can idle for ten seconds.
  EmptyService service;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  const std::string address = fmt::format("127.0.0.1:{}", port);
  if (serve) {
    fmt::print("{}\n", address);
    std::fflush(stdout);
    while (std::getchar() != EOF) {
    }
    return;
  }
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = v1::PointService::NewStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
  const std::string stream = time_stream(*stub);
  fmt::print("{{\"on a stream\": {}, \"unary\": {}}}\n", stream, time_unary(*stub));
}

}  // namespace
}  // namespace pointserve::bench

int main(int argc, char** argv) try {
  pointserve::bench::run(argc > 1 && std::string_view(argv[1]) == "--serve");
} catch (const std::exception& error) {
  std::fprintf(stderr, "grpc-floor: %s\n", error.what());
  return 1;
}
