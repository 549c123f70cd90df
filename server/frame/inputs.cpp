#include "server/frame/inputs.hpp"

#include <fmt/core.h>

#include "server/frame/bulk_copy.hpp"
#include "server/frame/convert.hpp"

namespace pointserve::server {

const gpu::Cloud& FrameCloud::get() const {
  if (points) return *points;
  throw Error(Code::kFailedPrecondition, "it reads the output of an operation that failed");
}

const gpu::Camera& FrameCloud::camera_for(const char* field) const {
  if (camera) return *camera;
  throw invalid(fmt::format("{} must be a depth image, neither filtered nor resident", field));
}

const FrameCloud& Inputs::cloud(const v1::PointCloud& cloud) {
  if (cloud.buffer().has_handle()) {
    const std::shared_ptr<Resident> resident = store_.find(cloud.buffer().handle(), Clock::now());
    size_ += resident->cloud().capacity_bytes();
    return clouds_.emplace_back(FrameCloud{resident->cloud(), resident->header(), resident});
  }
  if (cloud.has_depth()) return depth_image(cloud);
  const gpu::CloudShape shape = shape_of(cloud);
  const InputBytes& data = bytes(cloud.buffer());
  shape.check(data.size);
  FrameCloud& declared = clouds_.emplace_back(FrameCloud{.header = header_of(cloud)});
  on_upload([&declared, &data, shape](gpu::Executor& executor) {
    declared.points = gpu::upload_cloud(executor, shape, data.gathered);
  });
  return declared;
}

const FrameCloud& Inputs::depth_image(const v1::PointCloud& image) {
  const gpu::DepthShape shape = depth_shape_of(image);
  const InputBytes& data = bytes(image.buffer());
  shape.check(data.size);
  std::optional<gpu::Stamp> stamp;
  if (image.has_stamp()) stamp = to_stamp(image.stamp());
  FrameCloud& declared =
      clouds_.emplace_back(FrameCloud{.header = header_of(image), .camera = shape.camera});
  on_upload([&declared, &data, shape, stamp](gpu::Executor& executor) {
    declared.points.emplace(gpu::upload_depth(executor, shape, data.gathered)).time.stamp = stamp;
  });
  return declared;
}

const FrameCloud& Inputs::cloud(const v1::CloudSource& source) {
  if (source.has_cloud()) return cloud(source.cloud());
  if (!source.has_name()) throw invalid("no cloud is given; set cloud or name");
  const FrameCloud* found = named(source.name()).cloud;
  if (found == nullptr) throw invalid(fmt::format("'{}' gives no cloud to read", source.name()));
  read_.insert(found);
  return *found;
}

const Named& Inputs::named(const std::string& name) const {
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  throw invalid(fmt::format("no input or earlier operation is named '{}'", name));
}

const InputBytes& Inputs::bytes(const v1::Buffer& buffer) {
  if (buffer.has_handle()) throw invalid("only a cloud can be resident; send the bytes instead");
  InputBytes input;
  if (buffer.has_shared()) {
    input.gathered = caller_.resolve(buffer.shared()).host;
    input.size = input.gathered.size();
  } else if (buffer.has_attachment()) {
    input.scattered = &attachments_.at(buffer.attachment());
    input.size = input.scattered->size();
  }
  size_ += input.size;
  return buffers_.emplace_back(input);
}

void Inputs::define(const std::string& name, const Named& what) {
  if (!name.empty() && !names_.emplace(name, what).second) {
    throw invalid(fmt::format("two of the frame's inputs and operations are named '{}'", name));
  }
}

bool Inputs::gather(gpu::Executor& executor) {
  bool any = false;
  for (InputBytes& input : buffers_) {
    if (input.scattered == nullptr) continue;
    const std::span<std::byte> staged = executor.stage(input.size);
    copy_in_parallel(*input.scattered, staged.data());
    input.gathered = staged;
    any = true;
  }
  return any;
}

void Inputs::upload(gpu::Executor& executor) {
  for (const Upload& send : uploads_) send(executor);
}

}  // namespace pointserve::server
