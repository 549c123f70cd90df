#include <sys/mman.h>

#include "common/file_descriptor.hpp"
#include "common/io/image_file.hpp"
#include "common/safetensors.hpp"
#include "common/wire/codec.hpp"
#include "pointserve/v1/frame.pb.h"
#include "tests/fuzz/target.hpp"

namespace pointserve::fuzz {
namespace {

using namespace std::string_literals;

void run_pgm(const std::string& input) {
  if (!input.starts_with('P')) return;  // PNG and JPEG are read by libraries
  const auto image = unless_refused([&] { return io::parse_image(input); });
  if (!image) return;
  const size_t pixel_bytes = image->encoding() == v1::IMAGE_ENCODING_MONO16 ? 2 : 1;
  require(image->buffer().data().size() == pixel_bytes * image->width() * image->height(),
          "the image has all its pixels");
}

void run_safetensors(const std::string& input) {
  const FileDescriptor file(check_errno(memfd_create("input", 0), "memfd_create"));
  check_errno(write(file.get(), input.data(), input.size()), "write");
  auto reader = unless_refused(
      [&] { return safetensors::Reader("/proc/self/fd/" + std::to_string(file.get())); });
  if (!reader) return;
  for (const auto& entry : reader->entries()) {
    const auto tensor = unless_refused([&] { return reader->read(entry.first); });
    if (!tensor) continue;
    size_t values = 1;
    for (const uint64_t size : tensor->shape) values *= size;
    require(tensor->values.size() == values, "the tensor fills its shape");
  }
}

std::string safetensors_seed(const std::string& type) {
  std::string file = safetensors::serialize({{"a", {{2, 1}, {1, 2}}}, {"b", {{4}, {3, 4}}}});
  for (size_t at = 0; (at = file.find("F32", at)) != std::string::npos; ++at) {
    file.replace(at, 3, type);
  }
  return file;
}

// Protobuf's own parser is the reference.
void run_wire(const std::string& input) {
  // In pieces, as gRPC hands it over, each an allocation with ends for the sanitizer to watch.
  std::vector<std::vector<char>> pieces;
  wire::Rope rope;
  const size_t piece_bytes = 1 + input.size() % 61;
  for (size_t at = 0; at < input.size(); at += piece_bytes) {
    const std::string_view piece = std::string_view(input).substr(at, piece_bytes);
    rope.append(std::as_bytes(std::span(pieces.emplace_back(piece.begin(), piece.end()))));
  }

  v1::Frame frame;
  const auto attachments = unless_refused([&] { return wire::decode(rope, frame); });
  v1::Frame expected;
  if (!attachments || !expected.ParseFromString(input)) return;
  v1::Frame again;
  require(again.ParseFromString(wire::encode(frame, *attachments).to_string()),
          "protobuf parses what the codec writes");
  expected.DiscardUnknownFields();  // The codec may shorten their varints.
  again.DiscardUnknownFields();
  require(again.SerializeAsString() == expected.SerializeAsString(),
          "the codec reads what protobuf does");
}

std::string wire_seed() {
  v1::Frame frame;
  v1::PointCloud& cloud = *frame.add_inputs()->mutable_cloud();
  cloud.add_fields()->set_name("x");
  cloud.mutable_origin()->set_x(1);
  cloud.mutable_buffer()->set_data("the points");
  *frame.add_operations()->mutable_filter()->add_inputs()->mutable_cloud()->mutable_cloud() = cloud;
  v1::InferRequest& infer = *frame.add_operations()->mutable_infer();
  infer.mutable_voxels()->mutable_coords()->mutable_buffer()->set_data(std::string(130, 'c'));
  return frame.SerializeAsString();
}

}  // namespace

Targets other_targets() {
  return {
      {"pgm", {run_pgm, {"P2 # c\n2 2 300\n1 2\n3 299\n", "P5 2 1 255\nab", "P5 1 1 65535\nab"}}},
      {"safetensors",
       {run_safetensors,
        {safetensors_seed("F32"), safetensors_seed("F16"), safetensors_seed("F64"),
         "\x3a\0\0\0\0\0\0\0"s +
             R"({"a":{"dtype":"BF16","shape":[1], "data_offsets":[0,2]}}  ab)"}}},
      {"wire", {run_wire, {wire_seed()}}},
  };
}

}  // namespace pointserve::fuzz
