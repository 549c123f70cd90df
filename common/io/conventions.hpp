#pragma once

#include "common/io/columns.hpp"

// PCD and PLY have different names for normals and colours, and other programs know only a format's
// own: normal_x and a packed rgb in PCD, nx and red, green and blue in PLY. Names are also made one
// word, and x, y and z lower case.
namespace pointserve::io {

v1::PointCloud pack_for_pcd(const v1::PointCloud& cloud, const Names& fields);
v1::PointCloud pack_for_ply(const v1::PointCloud& cloud, const Names& fields);

// Whether it is a part of one, as PCD, PLY or PDAL names it.
bool is_normal(const Column& column);

// For text, as PCL does: many opaque colours are NaN when taken as floats, and would be lost.
void store_colours_as_integers(v1::PointCloud& cloud);

// For headers whose names end at a blank.
std::string one_word(std::string name);

}  // namespace pointserve::io
