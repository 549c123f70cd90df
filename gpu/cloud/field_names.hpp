#pragma once

#include <array>

#include "gpu/cloud/layout.hpp"

// Files and drivers have several names for one thing. Nothing here moves a byte of a row.
namespace pointserve::gpu {

// The fields of a normal's or a colour's three parts.
using Parts = std::array<const Field*, 3>;

// Floats, as PCD, PLY or PDAL names them.
std::optional<Parts> find_normal(const Layout& layout);
// With those named normal_x, normal_y and normal_z.
Layout with_usual_normal(const Layout& layout);

// PCL's `rgb` or `rgba`: blue, green, red and one more byte.
bool is_packed_colour(const Field& field);
// Of 8 bits a channel. For a packed colour, each part is that one field.
std::optional<Parts> find_colour(const Layout& layout);
// With those bytes as red, green and blue, and for `rgba` also alpha.
Layout with_usual_colour(const Layout& layout);

// Whether the name is that of a code or a number, whose mean would mean nothing.
bool names_an_identifier(const Field& field);

// With the field `from`, if there is one, in the place of any named `to`.
Layout renamed(const Layout& layout, std::string_view from, std::string_view to);

}  // namespace pointserve::gpu
