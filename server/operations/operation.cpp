#include "server/operations/operation.hpp"

#include "server/core/error.hpp"

namespace pointserve::server {

const FrameCloud& Context::cloud(const char* field, const v1::CloudSource& source) const {
  return within(field, [&]() -> const FrameCloud& { return inputs.cloud(source); });
}

const gpu::Image& Context::image(const char* field, const v1::ImageSource& source) const {
  return within(field, [&]() -> const gpu::Image& { return inputs.image(source); });
}

Outlet Context::outlet(const char* field, const v1::Delivery& delivery) const {
  return within(field, [&] {
    Outlet checked(delivery, caller);
    regions.claim(delivery);
    return checked;
  });
}

CloudOutlet Context::cloud_outlet(const char* field, const v1::Delivery& delivery) const {
  return within(field, [&] {
    CloudOutlet checked(delivery, caller, store);
    regions.claim(delivery);
    return checked;
  });
}

std::unique_ptr<Operation> make_operation(const v1::Operation& request, const Context& context) {
  switch (request.kind_case()) {
    case v1::Operation::kFilter:
      return adapt(request.filter(), context);
    case v1::Operation::kSearch:
      return adapt(request.search(), context);
    case v1::Operation::kRegistration:
      return adapt(request.registration(), context);
    case v1::Operation::kOdometry:
      return adapt(request.odometry(), context);
    case v1::Operation::kTrack:
      return adapt(request.track(), context);
    case v1::Operation::kInfer:
      return adapt(request.infer(), context);
    case v1::Operation::kDetect:
      return adapt(request.detect(), context);
    case v1::Operation::kMatch:
      return adapt(request.match(), context);
    case v1::Operation::KIND_NOT_SET:
      break;
  }
  throw invalid("the operation is empty, or of a kind that this server does not know");
}

}  // namespace pointserve::server
