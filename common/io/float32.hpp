#pragma once

#include "common/io/cloud.hpp"
#include "common/io/columns.hpp"

// Rounding to float32, which is all that a .bin holds, and all that PCL's point types take.
namespace pointserve::io {

// Whether x, y and z are float64, and rounding them would move no point by more than a millimetre.
bool could_be_float32(const v1::PointCloud& cloud);

// Warns of the largest rounding, and throws if a point would move by more than a millimetre.
void round_to_float32(const CloudView& view, Column& column, Warnings& warnings);

// With x, y, z and the normals rounded so.
v1::PointCloud with_float32_geometry(const v1::PointCloud& cloud, Warnings& warnings);

}  // namespace pointserve::io
