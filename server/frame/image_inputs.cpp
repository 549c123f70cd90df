// The members of Inputs for images and descriptors.

#include <fmt/core.h>

#include "server/core/error.hpp"
#include "server/frame/tensors.hpp"

namespace pointserve::server {

const gpu::Descriptors& FrameDescriptors::get() const {
  if (rows) return *rows;
  throw Error(Code::kFailedPrecondition, "it reads the descriptors of an operation that failed");
}

const gpu::Image& Inputs::image(const v1::Image& image) {
  const gpu::ImageShape shape{image.width(), image.height(),
                              static_cast<gpu::PixelFormat>(image.encoding()), image.row_step()};
  const InputBytes& data = bytes(image.buffer());
  shape.check(data.size);
  gpu::Image& declared = images_.emplace_back();
  on_upload([&declared, &data, shape](gpu::Executor& executor) {
    declared = gpu::upload_image(executor, shape, data.gathered);
  });
  return declared;
}

const gpu::Image& Inputs::image(const v1::ImageSource& source) {
  if (source.has_image()) return image(source.image());
  if (!source.has_name()) throw invalid("no image is given; set image or name");
  if (const gpu::Image* found = named(source.name()).image) return *found;
  throw invalid(fmt::format("'{}' is not an image", source.name()));
}

const FrameDescriptors& Inputs::descriptors(const v1::DescriptorSource& source) {
  if (source.has_name()) {
    if (const FrameDescriptors* found = named(source.name()).descriptors) return *found;
    throw invalid(fmt::format("'{}' gives no descriptors; detect with ORB", source.name()));
  }
  const v1::Tensor& tensor = source.descriptors();
  if (tensor.type() != v1::SCALAR_TYPE_UINT8 || tensor.shape().empty()) {
    throw invalid("give descriptors of uint8 [N, 32], or the name of a detection");
  }
  const InputBytes& data = matrix_bytes(tensor, tensor.shape(0), sizeof(gpu::Descriptor), *this);
  const gpu::Count count(tensor.shape(0));
  FrameDescriptors& declared = descriptors_.emplace_back();
  on_upload([&declared, &data, count](gpu::Executor& executor) {
    declared.rows = {reinterpret_cast<const gpu::Descriptor*>(executor.upload(data.gathered)),
                     count};
  });
  return declared;
}

}  // namespace pointserve::server
