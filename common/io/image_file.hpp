#pragma once

#include <filesystem>
#include <string>

#include "pointserve/v1/image.pb.h"

// PNG, JPEG and PGM files. An image in memory holds its bytes inline, with packed rows.
namespace pointserve::io {

// Tells the format from the content. Grey files become MONO8, or MONO16 with their values as they
// are; all others become RGB8. Alpha, gamma and EXIF orientation are ignored.
v1::Image parse_image(std::string_view file);
v1::Image read_image(const std::filesystem::path& path);

// For MONO8, MONO16 and RGB8.
std::string serialize_png(const v1::Image& image);

}  // namespace pointserve::io
