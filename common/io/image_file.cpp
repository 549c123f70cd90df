#include "common/io/image_file.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <vector>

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

void check_sides(uint32_t width, uint32_t height) {
  if (std::min(width, height) == 0 || std::max(width, height) > kMaxSide) {
    fail("the image is {}x{}; each side must be 1 to {}", width, height, kMaxSide);
  }
}

v1::Image blank_image(uint32_t width, uint32_t height, v1::ImageEncoding encoding) {
  check_sides(width, height);
  v1::Image image;
  image.set_width(width);
  image.set_height(height);
  image.set_encoding(encoding);
  image.mutable_buffer()->mutable_data()->resize(pixel_bytes(encoding) * width * height);
  return image;
}

// libpng's error handler must not return. The exception passes through its C frames, which hold
// nothing that the two structs below do not free.
[[noreturn]] void on_png_error(png_structp, const char* message) {
  fail("bad PNG: {}", message);
}
void on_png_warning(png_structp, const char*) {}

struct PngReader {
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct(png);
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct PngWriter {
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, on_png_error, on_png_warning);
  png_infop info = png_create_info_struct(png);
  ~PngWriter() { png_destroy_write_struct(&png, &info); }
};

v1::Image parse_png(std::string_view file) {
  const PngReader reader;
  png_set_read_fn(reader.png, &file, [](png_structp png, png_bytep out, size_t size) {
    auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (rest.size() < size) png_error(png, "it is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(out), size));
  });
  // Skips text and colour profiles, which may inflate to any size.
  png_set_keep_unknown_chunks(reader.png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_read_info(reader.png, reader.info);

  const bool grey = png_get_color_type(reader.png, reader.info) == PNG_COLOR_TYPE_GRAY;
  const bool deep = grey && png_get_bit_depth(reader.png, reader.info) == 16;
  v1::Image image = blank_image(png_get_image_width(reader.png, reader.info),
                                png_get_image_height(reader.png, reader.info),
                                deep   ? v1::IMAGE_ENCODING_MONO16
                                : grey ? v1::IMAGE_ENCODING_MONO8
                                       : v1::IMAGE_ENCODING_RGB8);
  png_set_expand(reader.png);
  png_set_strip_alpha(reader.png);
  deep ? png_set_swap(reader.png) : png_set_strip_16(reader.png);
  if (!grey) png_set_gray_to_rgb(reader.png);

  auto* pixels = reinterpret_cast<png_bytep>(image.mutable_buffer()->mutable_data()->data());
  const size_t row_bytes = pixel_bytes(image.encoding()) * image.width();
  std::vector<png_bytep> rows(image.height());
  for (size_t row = 0; row < rows.size(); ++row) rows[row] = pixels + row * row_bytes;
  png_read_image(reader.png, rows.data());
  return image;
}

// Webcams fill a frame up before its end marker. Damage leaves bytes there too, but not all alike.
bool is_only_padded(std::string_view file, std::string_view warning) {
  const size_t end = file.rfind("\xff\xd9");
  if (end == std::string_view::npos || end == 0) return false;
  const size_t filler = end - 1 - file.find_last_not_of(file[end - 1], end - 1);
  constexpr std::string_view kBefore = "Corrupt JPEG data: ";
  if (!warning.starts_with(kBefore) || !warning.ends_with("bytes before marker 0xd9")) return false;
  size_t unused = 0;
  std::from_chars(warning.data() + kBefore.size(), warning.data() + warning.size(), unused);
  return unused <= filler;
}

v1::Image parse_jpeg(std::string_view file) {
  const std::unique_ptr<void, decltype(&tjDestroy)> codec(tjInitDecompress(), tjDestroy);
  // A file that is damaged or cut short gives only a warning, and the message is the first one's.
  const auto check = [&](int status) {
    if (status == 0) return;
    const bool warning = tjGetErrorCode(codec.get()) == TJERR_WARNING;
    const std::string_view message = tjGetErrorStr2(codec.get());
    if (!warning || !is_only_padded(file, message)) fail("bad JPEG: {}", message);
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
  check(tjDecompress2(codec.get(), bytes, file.size(), pixels, width, 0, height,
                      grey ? TJPF_GRAY : TJPF_RGB, TJFLAG_LIMITSCANS));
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
  check_sides(width, height);
  if (size_t{width} * height > rest.size()) fail("bad PGM: the pixels are cut short");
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
  const size_t row_bytes = bytes * image.width();
  const std::string& pixels = image.buffer().data();
  if (pixels.size() != row_bytes * image.height()) {
    fail("{} bytes do not make a {}x{} image", pixels.size(), image.width(), image.height());
  }

  std::string file;
  const PngWriter writer;
  const auto append = [](png_structp png, png_bytep data, size_t size) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<char*>(data), size);
  };
  png_set_write_fn(writer.png, &file, append, [](png_structp) {});
  png_set_IHDR(writer.png, writer.info, image.width(), image.height(), bytes == 2 ? 16 : 8,
               bytes == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(writer.png, writer.info);
  png_set_swap(writer.png);
  for (size_t at = 0; at < pixels.size(); at += row_bytes) {
    png_write_row(writer.png, reinterpret_cast<png_const_bytep>(&pixels[at]));
  }
  png_write_end(writer.png, nullptr);
  return file;
}

}  // namespace pointserve::io
