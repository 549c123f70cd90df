#include "tests/support/server_links.hpp"

#include "client/lib/parts.hpp"
#include "client/lib/resident_cloud.hpp"

namespace pointserve::test {

Links::Links(const client::Client& client, std::size_t lease_bytes)
    : client_(client),
      shared_memory_(client),
      lease_(shared_memory_.lease(lease_bytes)),
      stream_(client, [this](v1::StreamResponse reply) { reply_ = std::move(reply); }) {}

v1::FrameResult Links::run(Link link, v1::Frame frame) {
  switch (link) {
    case Link::kStream:
      return run_on_stream(std::move(frame));
    case Link::kSharedMemory:
      return run_in_lease(std::move(frame));
    case Link::kResident:
      return run_resident(std::move(frame));
    default:
      return client_.run(std::move(frame));
  }
}

v1::FrameResult Links::run_on_stream(v1::Frame frame) {
  stream_.send(std::move(frame));
  stream_.flush();
  client::check(reply_.error());
  return std::move(*reply_.mutable_result());
}

v1::FrameResult Links::run_in_lease(v1::Frame frame) const {
  v1::FrameResult result = shared_memory_.run(lease_.stage(std::move(frame)));
  client::for_each<v1::Buffer>(result, [&](v1::Buffer& buffer) {
    const client::Bytes bytes = lease_.view(buffer);
    buffer.set_data(bytes.data(), bytes.size());
  });
  return result;
}

v1::FrameResult Links::run_resident(v1::Frame frame) const {
  std::vector<client::ResidentCloud> uploaded;
  client::for_each<v1::PointCloud>(frame, [&](v1::PointCloud& cloud) {
    cloud = uploaded.emplace_back(client::ResidentCloud::upload(client_, cloud)).cloud();
  });
  return client_.run(std::move(frame));
}

}  // namespace pointserve::test
