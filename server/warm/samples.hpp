#pragma once

#include "server/frame/frame_plan.hpp"

// Inputs for frames that the server sends to itself.
namespace pointserve::server {

template <class T>
void attach(const std::vector<T>& values, v1::Buffer& buffer, FrameRequest& request) {
  const auto copy = std::make_shared<const std::vector<T>>(values);
  buffer.set_attachment(request.attachments.size());
  request.attachments.emplace_back(std::as_bytes(std::span(*copy)), copy);
}

// A 64-beam lidar's view of a floor within a round wall. Fields other than x, y and z are zero.
void add_scan(std::uint32_t points, const std::vector<std::string>& other_fields,
              v1::PointCloud& cloud, FrameRequest& request);

}  // namespace pointserve::server
