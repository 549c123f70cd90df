#pragma once

#include <memory>

namespace grpc {
class Service;
}

namespace pointserve::server {

class Backend;

// PointService, on raw bytes so that protobuf never copies a cloud.
std::unique_ptr<grpc::Service> make_service(Backend& backend);

}  // namespace pointserve::server
