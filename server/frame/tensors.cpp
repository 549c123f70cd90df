#include "server/frame/tensors.hpp"

#include <fmt/core.h>

#include "server/core/error.hpp"

namespace pointserve::server {

const InputBytes& matrix_bytes(const v1::Tensor& tensor, std::uint64_t rows, std::uint32_t columns,
                               Inputs& inputs) {
  if (tensor.shape_size() != 2 || tensor.shape(0) != rows || tensor.shape(1) != columns) {
    throw invalid(fmt::format("the shape must be [{}, {}]", rows, columns));
  }
  const InputBytes& bytes = inputs.bytes(tensor.buffer());
  const std::size_t row_bytes = columns * gpu::size_of(static_cast<gpu::ScalarType>(tensor.type()));
  if (bytes.size % row_bytes != 0 || bytes.size / row_bytes != rows) {
    throw invalid(fmt::format("the data is {} bytes, but the shape makes {} rows of {} bytes",
                              bytes.size, rows, row_bytes));
  }
  return bytes;
}

}  // namespace pointserve::server
