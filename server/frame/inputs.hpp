#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "common/wire/codec.hpp"
#include "gpu/cloud/depth_image.hpp"
#include "gpu/image/descriptor.hpp"
#include "gpu/image/image.hpp"
#include "pointserve/v1/cloud.pb.h"
#include "pointserve/v1/features.pb.h"
#include "server/core/resident_store.hpp"
#include "server/frame/caller.hpp"

namespace pointserve::server {

// A cloud that a frame's operations can read, once it is uploaded or computed.
struct FrameCloud {
  std::optional<gpu::Cloud> points;
  CloudHeader header;
  // Set if it came by handle.
  std::shared_ptr<Resident> resident;
  // Set if it came as a depth image.
  std::optional<gpu::Camera> camera;

  // Throws if the operation that was to give it failed.
  const gpu::Cloud& get() const;
  // Throws, naming `field`, unless it is a depth image.
  const gpu::Camera& camera_for(const char* field) const;
};

// The same for descriptors.
struct FrameDescriptors {
  std::optional<gpu::Descriptors> rows;

  const gpu::Descriptors& get() const;
};

// What can be read by the name of an input or an operation. The rest is null.
struct Named {
  const FrameCloud* cloud = nullptr;
  const gpu::Image* image = nullptr;
  const FrameDescriptors* descriptors = nullptr;
};

// The bytes of one of a request's buffers.
struct InputBytes {
  std::size_t size = 0;
  // Where inline bytes lie until they are gathered.
  const wire::Rope* scattered = nullptr;
  // In staged or shared memory, once they are.
  std::span<const std::byte> gathered;
};

// Everything that a frame reads. It is declared and checked before the frame has a lane, and moved
// to the device once it has. The references that it returns last as long as it does.
class Inputs {
 public:
  using Upload = std::function<void(gpu::Executor&)>;

  Inputs(const wire::Attachments& attachments, const Caller& caller, ResidentStore& store)
      : attachments_(attachments), caller_(caller), store_(store) {}

  const FrameCloud& cloud(const v1::PointCloud& cloud);
  const FrameCloud& cloud(const v1::CloudSource& source);
  // Valid once uploaded.
  const gpu::Image& image(const v1::Image& image);
  const gpu::Image& image(const v1::ImageSource& source);
  const FrameDescriptors& descriptors(const v1::DescriptorSource& source);
  // For other inputs: take their bytes, and say how to upload them.
  const InputBytes& bytes(const v1::Buffer& buffer);
  void on_upload(Upload upload) { uploads_.push_back(std::move(upload)); }

  // Lets later sources use `name`, unless it is empty.
  void define(const std::string& name, const Named& what);
  // Whether any operation reads it by name.
  bool is_read(const FrameCloud& cloud) const { return read_.contains(&cloud); }

  // Inline, shared and resident.
  std::uint64_t size() const { return size_; }

  // Copies inline bytes to staged memory. False if there are none.
  bool gather(gpu::Executor& executor);
  void upload(gpu::Executor& executor);

 private:
  const FrameCloud& depth_image(const v1::PointCloud& image);
  const Named& named(const std::string& name) const;

  const wire::Attachments& attachments_;
  const Caller& caller_;
  ResidentStore& store_;

  std::list<InputBytes> buffers_;
  std::list<FrameCloud> clouds_;
  std::list<gpu::Image> images_;
  std::list<FrameDescriptors> descriptors_;
  std::map<std::string_view, Named> names_;
  std::set<const FrameCloud*> read_;
  std::vector<Upload> uploads_;
  std::uint64_t size_ = 0;
};

}  // namespace pointserve::server
