#include "client/lib/client.hpp"

#include <algorithm>

#include "client/lib/channel.hpp"
#include "pointserve/v1/service.pb.h"

namespace pointserve::client {
namespace {

v1::OperationResult run_alone(const Client& client, v1::Operation operation,
                              const Attachments& attachments) {
  v1::Frame frame;
  *frame.add_operations() = std::move(operation);
  v1::FrameResult result = client.run(std::move(frame), attachments);
  check(result);
  return std::move(*result.mutable_results(0));
}

}  // namespace

Client::Client(std::string address, Options options)
    : channel_(std::make_shared<Channel>(std::move(address), std::move(options))) {}

Client Client::another() const {
  return Client(address(), channel_->options()).with_timeout(timeout_);
}

Client Client::with_timeout(Clock::duration timeout) const {
  // Bounded, so that a deadline can be computed from duration::max() too.
  constexpr std::chrono::years kForever{10};
  Client copy = *this;
  copy.timeout_ = std::clamp<Clock::duration>(timeout, {}, kForever);
  return copy;
}

template <class Response>
Response Client::call(const char* method, const google::protobuf::Message& request,
                      const Attachments& attachments) const {
  Response response;
  channel_->call(method, request, attachments, response, timeout_);
  return response;
}

v1::StatusResponse Client::status() const {
  return call<v1::StatusResponse>("Status", v1::StatusRequest());
}

v1::FrameResult Client::run(v1::Frame frame, const Attachments& attachments) const {
  const int operations = frame.operations_size();
  v1::RunRequest request;
  *request.mutable_frame() = std::move(frame);
  auto response = call<v1::RunResponse>("Run", request, attachments);
  if (response.result().results_size() != operations) {
    throw Error(Code::kInternal, "the server's reply lacks an operation's result");
  }
  return std::move(*response.mutable_result());
}

v1::FilterResponse Client::filter(const v1::FilterRequest& request,
                                  const Attachments& attachments) const {
  return call<v1::FilterResponse>("Filter", request, attachments);
}

v1::SearchResponse Client::search(const v1::SearchRequest& request,
                                  const Attachments& attachments) const {
  return call<v1::SearchResponse>("Search", request, attachments);
}

v1::RegisterResponse Client::register_(const v1::RegisterRequest& request,
                                       const Attachments& attachments) const {
  return call<v1::RegisterResponse>("Register", request, attachments);
}

v1::InferResponse Client::infer(const v1::InferRequest& request,
                                const Attachments& attachments) const {
  return call<v1::InferResponse>("Infer", request, attachments);
}

v1::DetectFeaturesResponse Client::detect_features(const v1::DetectFeaturesRequest& request,
                                                   const Attachments& attachments) const {
  return call<v1::DetectFeaturesResponse>("DetectFeatures", request, attachments);
}

v1::MatchFeaturesResponse Client::match_features(const v1::MatchFeaturesRequest& request,
                                                 const Attachments& attachments) const {
  return call<v1::MatchFeaturesResponse>("MatchFeatures", request, attachments);
}

v1::TrackingResponse Client::odometry(v1::OdometryRequest request,
                                      const Attachments& attachments) const {
  v1::Operation operation;
  *operation.mutable_odometry() = std::move(request);
  return std::move(*run_alone(*this, std::move(operation), attachments).mutable_odometry());
}

v1::TrackingResponse Client::track(v1::TrackRequest request, const Attachments& attachments) const {
  v1::Operation operation;
  *operation.mutable_track() = std::move(request);
  return std::move(*run_alone(*this, std::move(operation), attachments).mutable_track());
}

void Client::release_tracker(const v1::Tracker& tracker) const {
  v1::ReleaseRequest request;
  *request.add_trackers() = tracker;
  call<v1::ReleaseResponse>("Release", request);
}

v1::MapStatus Client::load_map(const std::string& name) const {
  v1::LoadMapRequest request;
  request.set_name(name);
  return call<v1::LoadMapResponse>("LoadMap", request).map();
}

void Client::unload_map(const std::string& name) const {
  v1::UnloadMapRequest request;
  request.set_name(name);
  call<v1::UnloadMapResponse>("UnloadMap", request);
}

v1::ModelStatus Client::load_model(const std::string& name) const {
  v1::LoadModelRequest request;
  request.set_name(name);
  return call<v1::LoadModelResponse>("LoadModel", request).model();
}

void Client::unload_model(const std::string& name) const {
  v1::UnloadModelRequest request;
  request.set_name(name);
  call<v1::UnloadModelResponse>("UnloadModel", request);
}

void Client::release(const std::vector<std::string>& handles) const {
  v1::ReleaseRequest request;
  request.mutable_handles()->Assign(handles.begin(), handles.end());
  call<v1::ReleaseResponse>("Release", request);
}

const std::string& Client::address() const {
  return channel_->address();
}

const std::string& Client::name() const {
  return channel_->name();
}

}  // namespace pointserve::client
