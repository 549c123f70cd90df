#pragma once

#include <optional>
#include <string>

#include "client/plot/dots.hpp"

namespace pointserve::plot {

constexpr int kHeaderHeight = 44;

// The legends of a colour that stands for one thing, and of the ramp.
struct Swatch {
  Colour colour;
  std::string meaning;
};

struct Scale {
  std::string field;
  Interval range;
};

struct Waypoint {
  Position position;
  bool lost = false;
};

// One view of some points, with a title above, and a scale bar and a legend below.
struct Panel {
  std::string title;
  std::string caption;
  Window window;
  // Drawn first, and faintly.
  const std::vector<Position>* backdrop = nullptr;
  std::vector<Layer> layers;
  std::vector<Waypoint> path;
  std::vector<Swatch> swatches;
  std::optional<Scale> scale;
};

// Side by side or, if they are wide, one above the other.
v1::Image draw_panels(const std::vector<Panel>& panels);

// Along the top of `box`, to which it leaves the canvas clipped.
void draw_header(Canvas& canvas, const Box& box, const std::string& title,
                 const std::string& caption);

// Such as "1 point" or "12,345 points".
std::string counted(size_t count, const char* one, const char* several);

// Such as "20 cm", for a length in metres.
std::string length_text(double metres);

}  // namespace pointserve::plot
