#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "client/lib/attachments.hpp"
#include "client/lib/error.hpp"
#include "client/lib/options.hpp"
#include "pointserve/v1/frame.pb.h"
#include "pointserve/v1/status.pb.h"

namespace pointserve::client {

class Channel;

using Clock = std::chrono::steady_clock;

inline constexpr char kDefaultAddress[] = "127.0.0.1:50151";
inline constexpr std::chrono::seconds kDefaultTimeout{120};

// One connection to a server. Calls block, may come from several threads, and throw Error. Copies
// share the connection, which is made by the first call and made again after the server restarts.
// A call that is safe to repeat is sent again if its server goes away.
class Client {
 public:
  // The address is HOST:PORT or unix:PATH. For replicas it is a name with several addresses, or
  // ipv4:IP:PORT,IP:PORT. Throws if the options' files are unusable.
  explicit Client(std::string address = kDefaultAddress, Options options = {});

  // The same address and options, on a connection and under a name of its own.
  Client another() const;

  // The same connection, with another time after which calls fail with kDeadlineExceeded.
  Client with_timeout(Clock::duration timeout) const;

  v1::StatusResponse status() const;

  // Throws only if the frame as a whole fails; each operation has an outcome of its own.
  v1::FrameResult run(v1::Frame frame, const Attachments& attachments = {}) const;

  v1::FilterResponse filter(const v1::FilterRequest& request,
                            const Attachments& attachments = {}) const;
  v1::SearchResponse search(const v1::SearchRequest& request,
                            const Attachments& attachments = {}) const;
  v1::RegisterResponse register_(const v1::RegisterRequest& request,
                                 const Attachments& attachments = {}) const;
  v1::InferResponse infer(const v1::InferRequest& request,
                          const Attachments& attachments = {}) const;
  v1::DetectFeaturesResponse detect_features(const v1::DetectFeaturesRequest& request,
                                             const Attachments& attachments = {}) const;
  v1::MatchFeaturesResponse match_features(const v1::MatchFeaturesRequest& request,
                                           const Attachments& attachments = {}) const;

  // Each is a frame of one operation. ScopedTracker names a tracker, and releases it.
  v1::TrackingResponse odometry(v1::OdometryRequest request,
                                const Attachments& attachments = {}) const;
  v1::TrackingResponse track(v1::TrackRequest request, const Attachments& attachments = {}) const;
  void release_tracker(const v1::Tracker& tracker) const;

  // From the server's map directory. status() lists the maps.
  v1::MapStatus load_map(const std::string& name) const;
  void unload_map(const std::string& name) const;

  // A folder of the server's model directory. It returns once the model is warm; if it throws, any
  // model of that name keeps serving.
  v1::ModelStatus load_model(const std::string& name) const;
  void unload_model(const std::string& name) const;

  // Frees resident clouds. ResidentCloud does this by itself.
  void release(const std::vector<std::string>& handles) const;

  const std::string& address() const;
  // Under which a server that checks no credentials keeps its quotas and lists it in the status.
  const std::string& name() const;
  Clock::duration timeout() const { return timeout_; }
  // For the rest of the library.
  Channel& channel() const { return *channel_; }

 private:
  template <class Response>
  Response call(const char* method, const google::protobuf::Message& request,
                const Attachments& attachments = {}) const;

  std::shared_ptr<Channel> channel_;
  Clock::duration timeout_ = kDefaultTimeout;
};

}  // namespace pointserve::client
