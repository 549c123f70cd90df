#pragma once

#include <string>
#include <vector>

#include "common/io/format.hpp"

// Text with a point on each line: xyz, pts, csv and the like.
namespace pointserve::io {

// The columns are named by `columns`; or else by the file's header; or else by the one of `usual`
// that has as many names. Each gets a type that holds all the digits of its values.
CloudFile parse_table(std::string file, const Names& columns = {},
                      const std::vector<Names>& usual = {});

// With commas, under a header.
std::string serialize_csv(const v1::PointCloud& cloud, const WriteOptions& options = {});
// With blanks and x, y and z first, under a header that is a # comment.
std::string serialize_xyz(const v1::PointCloud& cloud, const WriteOptions& options = {});

}  // namespace pointserve::io
