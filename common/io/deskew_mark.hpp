#pragma once

#include "common/io/format.hpp"
#include "common/io/text.hpp"

// A deskewed cloud keeps its points' times, so only a comment in its file's header can tell that it
// must not be deskewed again.
namespace pointserve::io {

// Whether the cloud is deskewed, and its times are among the `fields` to be written.
bool needs_deskew_mark(const v1::PointCloud& cloud, const Names& fields);

// A line that starts with `comment`, or nothing if none is needed.
std::string deskew_mark(const v1::PointCloud& cloud, const Names& fields, std::string_view comment);

// Sets `time` if the rest of the line, which is a comment, is such a mark.
void read_deskew_mark(TextReader& text, std::optional<v1::PointTime>& time);

}  // namespace pointserve::io
