#include "common/io/matrix.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/io/file.hpp"
#include "common/io/text.hpp"

namespace pointserve::io {

v1::Pose parse_matrix(std::string text) {
  text = as_utf8(std::move(text));
  constexpr std::string_view kSeparators = ",;[]()\"";
  std::ranges::replace_if(
      text, [&](char c) { return kSeparators.find(c) != std::string_view::npos; }, ' ');

  v1::Pose pose;
  TextReader reader(text);
  while (reader.next_line()) {
    for (const std::string_view word : reader.words()) {
      if (word.starts_with('#')) break;
      if (word != "array") pose.add_matrix(reader.to_double(word));
    }
  }
  if (pose.matrix_size() == 12) {
    for (const double value : {0, 0, 0, 1}) pose.add_matrix(value);
  }
  if (pose.matrix_size() != 16) {
    fail("found {} numbers; a matrix is four rows of four, with a point as the decimal mark",
         pose.matrix_size());
  }
  return pose;
}

v1::Pose read_matrix(const std::filesystem::path& path) {
  std::string text = read_file(path);
  return naming(path, [&] { return parse_matrix(std::move(text)); });
}

std::string serialize_kitti_pose(const v1::Pose& pose) {
  if (pose.matrix_size() != 16) fail("a pose has 16 numbers, not {}", pose.matrix_size());
  return fmt::format("{}\n", fmt::join(pose.matrix().begin(), pose.matrix().end() - 4, " "));
}

}  // namespace pointserve::io
