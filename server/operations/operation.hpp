#pragma once

#include "gpu/image/orb_pattern.hpp"
#include "pointserve/v1/frame.pb.h"
#include "server/frame/outlet.hpp"

namespace pointserve::server {

class Maps;
class Models;
class Trackers;

// What an operation may draw on. All of it, and the operation's request, outlives the operation.
struct Context {
  Inputs& inputs;
  OutputRegions& regions;
  const Caller& caller;
  ResidentStore& store;
  const Models& models;
  const gpu::OrbPattern& orb_pattern;
  const Maps& maps;
  Trackers& trackers;

  // These name `field` in any error.
  const FrameCloud& cloud(const char* field, const v1::CloudSource& source) const;
  const gpu::Image& image(const char* field, const v1::ImageSource& source) const;
  Outlet outlet(const char* field, const v1::Delivery& delivery) const;
  CloudOutlet cloud_outlet(const char* field, const v1::Delivery& delivery) const;
};

// Adapts one kind of request to the engine. The constructor declares the inputs and checks what it
// can without a lane. An exception from any member fails this operation alone.
class Operation {
 public:
  virtual ~Operation() = default;

  // Gives the executor the work, and the copies of its outputs. The inputs are uploaded by now.
  virtual void issue(gpu::Executor& executor) = 0;
  // After each finish(), until it returns false: gives the executor more work, if there is any.
  virtual bool issue_again(gpu::Executor& /*executor*/) { return false; }
  // After the last finish().
  virtual void report(const gpu::Executor& executor, v1::OperationResult& result,
                      Parcel& parcel) = 0;

  // The cloud that later operations read by this one's name, if it gives one.
  virtual const FrameCloud* output() const { return nullptr; }
  // The same for descriptors.
  virtual const FrameDescriptors* descriptors() const { return nullptr; }
};

std::unique_ptr<Operation> make_operation(const v1::Operation& request, const Context& context);

// One for each kind, in a file of its own.
std::unique_ptr<Operation> adapt(const v1::FilterRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::SearchRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::RegisterRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::OdometryRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::TrackRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::InferRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::DetectFeaturesRequest& request, const Context& context);
std::unique_ptr<Operation> adapt(const v1::MatchFeaturesRequest& request, const Context& context);

}  // namespace pointserve::server
