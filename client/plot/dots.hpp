#pragma once

#include <functional>

#include "client/plot/canvas.hpp"
#include "client/plot/view.hpp"

namespace pointserve::plot {

// Fits a window into a box of the canvas, at one scale in both directions.
class Projection {
 public:
  Projection(const Window& window, const Box& box);

  Spot operator()(const Position& position) const;
  const Window& window() const { return window_; }
  const Box& box() const { return box_; }
  double pixels_per_unit() const { return scale_; }

 private:
  Window window_;
  Box box_;
  double scale_;
};

struct Layer {
  const std::vector<Position>* positions;
  std::function<Colour(size_t)> colour_of;
};

// Draws the nearest point at each pixel, the larger the fewer there are. Returns how many points
// lie outside the box.
size_t draw_dots(Canvas& canvas, const Projection& projection, const std::vector<Layer>& layers);

}  // namespace pointserve::plot
