#include "client/plot/dots.hpp"

#include <algorithm>
#include <cmath>

namespace pointserve::plot {
namespace {

constexpr double kMarginPixels = 20;
constexpr double kEmpty = -std::numeric_limits<double>::infinity();
constexpr double kBehindAll = std::numeric_limits<double>::lowest();

// The point that a pixel shows.
struct Dot {
  double nearness = kEmpty;
  Colour colour = kFaint;
};

class DepthBuffer {
 public:
  explicit DepthBuffer(const Box& box) : box_(box), dots_(box.width * box.height) {}

  // Null outside the box.
  Dot* at(Spot spot) {
    const double x = spot.x - box_.left;
    const double y = spot.y - box_.top;
    if (!(x >= 0 && x < box_.width && y >= 0 && y < box_.height)) return nullptr;
    return &dots_[static_cast<int>(y) * box_.width + static_cast<int>(x)];
  }

  // The pixels that show a point, the furthest first.
  std::vector<Spot> filled() {
    std::vector<Spot> spots;
    for (int y = box_.top; y < box_.bottom(); ++y) {
      for (int x = box_.left; x < box_.right(); ++x) {
        const Spot spot{x + 0.5, y + 0.5};
        if (at(spot)->nearness != kEmpty) spots.push_back(spot);
      }
    }
    std::ranges::sort(spots, {}, [&](Spot spot) { return at(spot)->nearness; });
    return spots;
  }

  // Eye-dome lighting: a point is the darker the more its neighbours stand in front of it, which
  // shows slopes and edges without normals.
  Colour lit(Spot spot, double pixels_per_unit) {
    constexpr int kReach = 2;
    constexpr double kDeepestShadow = 0.6;
    const Dot& dot = *at(spot);
    if (dot.nearness == kBehindAll) return dot.colour;
    double shadow = 0;
    int neighbours = 0;
    for (int dy = -kReach; dy <= kReach; ++dy) {
      for (int dx = -kReach; dx <= kReach; ++dx) {
        const Dot* other = at({spot.x + dx, spot.y + dy});
        if (other == nullptr || other->nearness <= kBehindAll) continue;
        const double rise = (other->nearness - dot.nearness) * pixels_per_unit;
        shadow += std::clamp(rise / (2 * kReach), 0.0, 1.0);
        ++neighbours;
      }
    }
    return mix(dot.colour, kBackground, kDeepestShadow * shadow / neighbours);
  }

 private:
  Box box_;
  std::vector<Dot> dots_;
};

double dot_diameter(size_t dots, const Box& box) {
  constexpr double kShareOfSpacing = 0.22;
  const double spacing = std::sqrt(box.width * box.height / (static_cast<double>(dots) + 1));
  return std::clamp(kShareOfSpacing * spacing, 2.0, 10.0);
}

}  // namespace

Projection::Projection(const Window& window, const Box& box) : window_(window), box_(box) {
  scale_ = std::min((box.width - 2 * kMarginPixels) / window.across.size(),
                    (box.height - 2 * kMarginPixels) / window.upward.size());
  if (!std::isfinite(scale_)) scale_ = box.height;  // One point, or none: the box is one unit high.
}

Spot Projection::operator()(const Position& position) const {
  const double across = window_.view.across(position) - window_.across.middle();
  const double upward = window_.view.upward(position) - window_.upward.middle();
  return {box_.left + box_.width / 2.0 + across * scale_,
          box_.top + box_.height / 2.0 - upward * scale_};
}

size_t draw_dots(Canvas& canvas, const Projection& projection, const std::vector<Layer>& layers) {
  const Window& window = projection.window();
  DepthBuffer buffer(projection.box());
  size_t outside = 0;
  for (const Layer& layer : layers) {
    for (size_t i = 0; i < layer.positions->size(); ++i) {
      const Position& position = (*layer.positions)[i];
      const double nearness = window.view.toward_viewer.of(position);
      Dot* dot = buffer.at(projection(position));
      if (dot == nullptr) {
        ++outside;
      } else if (nearness > window.ceiling) {
        dot->nearness = std::max(dot->nearness, kBehindAll);
      } else if (nearness > dot->nearness) {
        *dot = {nearness, layer.colour_of(i)};
      }
    }
  }

  const std::vector<Spot> spots = buffer.filled();
  const double diameter = dot_diameter(spots.size(), projection.box());
  for (const Spot spot : spots) {
    const Colour colour = buffer.lit(spot, projection.pixels_per_unit());
    if (diameter >= 2.5) {
      canvas.disc(spot, diameter, colour);
    } else {  // Sharper at this size, and many times quicker.
      canvas.fill({static_cast<int>(spot.x), static_cast<int>(spot.y), 2, 2}, colour);
    }
  }
  return outside;
}

}  // namespace pointserve::plot
