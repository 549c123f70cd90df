#include "client/plot/keypoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/plot/panel.hpp"

namespace pointserve::plot {
namespace {

constexpr size_t kMostLines = 80;
constexpr int kLeastWidth = 480;  // For the header's sake.

// A photo's place on the canvas, under its header.
class Placed {
 public:
  Placed(const Photo& photo, int left, double longer_side)
      : photo_(photo),
        scale_(longer_side / std::max(photo.image.width(), photo.image.height())),
        box_{left, kHeaderHeight, scaled(photo.image.width()), scaled(photo.image.height())} {}

  int right() const { return box_.left + std::max(box_.width, kLeastWidth); }
  int bottom() const { return box_.bottom(); }

  // A keypoint's coordinates are whole at the centre of a pixel.
  Spot keypoint(size_t index) const {
    const Spot& spot = photo_.keypoints.at(index);
    return {box_.left + (spot.x + 0.5) * scale_, box_.top + (spot.y + 0.5) * scale_};
  }

  void draw(Canvas& canvas, const std::string& caption) const {
    draw_header(canvas, {box_.left, 0, right() - box_.left, bottom()}, photo_.name, caption);
    canvas.image(photo_.image, box_);
  }

 private:
  int scaled(uint32_t pixels) const { return static_cast<int>(std::ceil(pixels * scale_ - 1e-6)); }

  const Photo& photo_;
  double scale_;
  Box box_;
};

std::string count_of(const Photo& photo) {
  return counted(photo.keypoints.size(), "keypoint", "keypoints");
}

}  // namespace

v1::Image draw_keypoints(const Photo& photo) {
  const Placed placed(photo, 0, 1200);
  Canvas canvas(placed.right(), placed.bottom());
  placed.draw(canvas, count_of(photo));
  for (size_t i = 0; i < photo.keypoints.size(); ++i) {
    canvas.ring(placed.keypoint(i), 10, kBackground);
    canvas.ring(placed.keypoint(i), 8, kGreen);
  }
  return canvas.pixels();
}

v1::Image draw_matches(const Photo& query, const Photo& train, std::vector<Match> matches) {
  const Placed left(query, 0, 900);
  const Placed right(train, left.right() + 4, 900);
  const Box whole{0, 0, right.right(), std::max(left.bottom(), right.bottom())};
  std::string caption = counted(matches.size(), "match", "matches");
  if (matches.size() > kMostLines) caption += fmt::format(", the best {} drawn", kMostLines);
  std::ranges::sort(matches, {}, [](const Match& m) { return std::pair(m.distance, m.query); });
  matches.resize(std::min(matches.size(), kMostLines));

  Canvas canvas(whole.width, whole.height);
  left.draw(canvas, count_of(query));
  right.draw(canvas, caption);
  canvas.clip(whole);
  for (size_t i = 0; i < matches.size(); ++i) {
    const std::array ends{left.keypoint(matches[i].query), right.keypoint(matches[i].train)};
    const Colour colour = category(static_cast<double>(i));
    canvas.line(ends, 1.4, colour);
    for (const Spot end : ends) {
      canvas.disc(end, 9, kBackground);
      canvas.disc(end, 6, colour);
    }
  }
  return canvas.pixels();
}

}  // namespace pointserve::plot
