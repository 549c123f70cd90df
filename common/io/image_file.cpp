#include "common/io/image_file.hpp"

#include <spng.h>
#include <turbojpeg.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "common/io/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::io {
namespace {

constexpr uint32_t kMaxSide = 16384;

size_t pixel_bytes(v1::ImageEncoding encoding) {
  if (encoding == v1::IMAGE_ENCODING_MONO8) return 1;
  if (encoding == v1::IMAGE_ENCODING_MONO16) return 2;
  if (encoding == v1::IMAGE_ENCODING_RGB8) return 3;
  fail("{} has no file format", v1::ImageEncoding_Name(encoding));
}

v1::Image blank_image(uint32_t width, uint32_t height, v1::ImageEncoding encoding) {
  if (std::min(width, height) == 0 || std::max(width, height) > kMaxSide) {
    fail("the image is {}x{}; each side must be 1 to {}", width, height, kMaxSide);
  }
  v1::Image image;
  image.set_width(width);
  image.set_height(height);
  image.set_encoding(encoding);
  image.mutable_buffer()->mutable_data()->resize(pixel_bytes(encoding) * width * height);
  return image;
}

using PngCodec = std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)>;

void check_png(int status) {
  if (status != 0) fail("bad PNG: {}", spng_strerror(status));
}

v1::Image parse_png(std::string_view file) {
  const PngCodec codec(spng_ctx_new(0), spng_ctx_free);
  check_png(spng_set_png_buffer(codec.get(), file.data(), file.size()));
  spng_ihdr header{};
  check_png(spng_get_ihdr(codec.get(), &header));

  const bool grey = header.color_type == SPNG_COLOR_TYPE_GRAYSCALE;
  const bool deep = grey && header.bit_depth == 16;
  v1::Image image = blank_image(header.width, header.height,
                                deep   ? v1::IMAGE_ENCODING_MONO16
                                : grey ? v1::IMAGE_ENCODING_MONO8
                                       : v1::IMAGE_ENCODING_RGB8);
  std::string& pixels = *image.mutable_buffer()->mutable_data();
  const spng_format format = deep ? SPNG_FMT_PNG : grey ? SPNG_FMT_G8 : SPNG_FMT_RGB8;
  check_png(spng_decode_image(codec.get(), pixels.data(), pixels.size(), format, 0));
  return image;
}

v1::Image parse_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tjDestroy)> codec(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) fail("bad JPEG: {}", tjGetErrorStr2(codec.get()));
  };
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(codec.get(), bytes, file.size(), &width, &height, &sampling, &colours));
  if (width == 0) fail("bad JPEG: it holds no picture");

  const bool grey = colours == TJCS_GRAY;
  v1::Image image =
      blank_image(width, height, grey ? v1::IMAGE_ENCODING_MONO8 : v1::IMAGE_ENCODING_RGB8);
  auto* pixels = reinterpret_cast<unsigned char*>(image.mutable_buffer()->mutable_data()->data());
  // A file that is cut short gives only a warning.
  check(tjDecompress2(codec.get(), bytes, file.size(), pixels, width, 0, height,
                      grey ? TJPF_GRAY : TJPF_RGB, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
  return image;
}

// Takes the next number of a PGM file off the front of `text`.
uint32_t take_number(std::string_view& text, const char* what) {
  while (!text.empty() && std::string_view(" \t\r\n#").find(text[0]) != std::string_view::npos) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find_first_of("\r\n"), text.size()) : 1);
  }
  uint32_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) fail("bad PGM: {} is missing", what);
  text.remove_prefix(stop - text.data());
  return number;
}

v1::Image parse_pgm(std::string_view file) {
  std::string_view rest = file.substr(2);
  const uint32_t width = take_number(rest, "the width");
  const uint32_t height = take_number(rest, "the height");
  const uint32_t white = take_number(rest, "the largest value");
  if (white == 0 || white > 0xffff) fail("bad PGM: the largest value must be 1 to 65535");
  const bool deep = white > 0xff;
  v1::Image image =
      blank_image(width, height, deep ? v1::IMAGE_ENCODING_MONO16 : v1::IMAGE_ENCODING_MONO8);
  std::string& pixels = *image.mutable_buffer()->mutable_data();

  if (file.starts_with("P2")) {
    for (size_t at = 0; at < pixels.size();) {
      const uint32_t value = take_number(rest, "a pixel");
      if (value > white) fail("bad PGM: a pixel is {}, above the largest value", value);
      pixels[at++] = static_cast<char>(value);
      if (deep) pixels[at++] = static_cast<char>(value >> 8);
    }
    return image;
  }
  // One blank ends the header, and the pixels are big-endian.
  if (rest.size() <= pixels.size()) fail("bad PGM: the pixels are cut short");
  rest.copy(pixels.data(), pixels.size(), 1);
  for (size_t at = 0; deep && at < pixels.size(); at += 2) std::swap(pixels[at], pixels[at + 1]);
  return image;
}

}  // namespace

v1::Image parse_image(std::string_view file) {
  if (file.starts_with("\x89PNG")) return parse_png(file);
  if (file.starts_with("\xff\xd8")) return parse_jpeg(file);
  if (file.starts_with("P5") || file.starts_with("P2")) return parse_pgm(file);
  fail("not a PNG, JPEG or PGM image");
}

v1::Image read_image(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  return naming(path, [&] { return parse_image(file); });
}

std::string serialize_png(const v1::Image& image) {
  const size_t bytes = pixel_bytes(image.encoding());
  spng_ihdr header{.width = image.width(), .height = image.height()};
  header.bit_depth = bytes == 2 ? 16 : 8;
  header.color_type = bytes == 3 ? SPNG_COLOR_TYPE_TRUECOLOR : SPNG_COLOR_TYPE_GRAYSCALE;

  const PngCodec codec(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
  check_png(spng_set_option(codec.get(), SPNG_ENCODE_TO_BUFFER, 1));
  check_png(spng_set_ihdr(codec.get(), &header));
  const std::string& pixels = image.buffer().data();
  check_png(spng_encode_image(codec.get(), pixels.data(), pixels.size(), SPNG_FMT_PNG,
                              SPNG_ENCODE_FINALIZE));
  size_t size = 0;
  int status = 0;
  const std::unique_ptr<void, decltype(&std::free)> file(
      spng_get_png_buffer(codec.get(), &size, &status), std::free);
  check_png(status);
  return {static_cast<const char*>(file.get()), size};
}

}  // namespace pointserve::io
