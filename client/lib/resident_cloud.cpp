#include "client/lib/resident_cloud.hpp"

#include <utility>

namespace pointserve::client {
namespace {

constexpr std::chrono::seconds kReleaseTimeout{5};

}  // namespace

ResidentCloud ResidentCloud::upload(const Client& client, const v1::PointCloud& cloud,
                                    const Attachments& attachments) {
  v1::Frame frame;
  v1::Input& input = *frame.add_inputs();
  input.set_name("cloud");
  input.set_keep(true);
  *input.mutable_cloud() = cloud;
  const v1::FrameResult result = client.run(std::move(frame), attachments);
  if (result.handles().empty()) throw Error(Code::kInternal, "the server returned no handle");
  return {client, result.handles().begin()->second};
}

ResidentCloud::ResidentCloud(const Client& client, std::string handle)
    : client_(client.with_timeout(kReleaseTimeout)), handle_(std::move(handle)) {}

ResidentCloud::ResidentCloud(ResidentCloud&& other) noexcept
    : client_(std::move(other.client_)), handle_(std::exchange(other.handle_, {})) {}

ResidentCloud& ResidentCloud::operator=(ResidentCloud other) noexcept {
  std::swap(client_, other.client_);
  std::swap(handle_, other.handle_);
  return *this;
}

ResidentCloud::~ResidentCloud() {
  if (handle_.empty()) return;
  try {
    client_.release({handle_});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the idle timeout frees it instead.
  }
}

v1::PointCloud ResidentCloud::cloud() const {
  v1::PointCloud cloud;
  cloud.mutable_buffer()->set_handle(handle_);
  return cloud;
}

}  // namespace pointserve::client
