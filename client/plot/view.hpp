#pragma once

#include <limits>
#include <string>
#include <vector>

#include "client/plot/points.hpp"

// From where a picture looks at the points, and how much of them it takes in.
namespace pointserve::plot {

// One of the cloud's axes, or its opposite.
struct Axis {
  int index = 0;
  double sign = 1;

  double of(const Position& position) const { return sign * position[index]; }
  char name() const { return static_cast<char>('x' + index); }
  bool operator==(const Axis&) const = default;
};

struct View {
  Axis right;
  Axis up;
  Axis toward_viewer;
  // With 0 the projection is parallel, and one scale bar holds everywhere. Otherwise it is a
  // camera's, along z, and lengths are true at this depth.
  double focus = 0;

  // Where a point appears. NaN if it is behind the camera.
  double across(const Position& position) const { return right.of(position) * zoom(position); }
  double upward(const Position& position) const { return up.of(position) * zoom(position); }
  double zoom(const Position& position) const {
    if (focus == 0) return 1;
    return position[2] > 0 ? focus / position[2] : std::numeric_limits<double>::quiet_NaN();
  }
  bool operator==(const View&) const = default;
};

constexpr View kTop{{0, 1}, {1, 1}, {2, 1}};
constexpr View kFront{{0, 1}, {2, 1}, {1, -1}};
constexpr View kSide{{1, 1}, {2, 1}, {0, 1}};
constexpr View kCamera{{0, 1}, {1, -1}, {2, -1}};

// Through the lens for what a depth camera saw, face on for what is tall and thin, else the top.
View natural_view(const Points& points);

// Down the axis that is nearest to the direction `up`.
View view_from_above(const Position& up);

struct Interval {
  double low = 0;
  double high = 0;

  double size() const { return high - low; }
  double middle() const { return low + size() / 2; }
  bool holds(double value) const { return value >= low && value <= high; }
};

// All of the values but stray ones and the ends of long tails.
Interval bulk_of(std::vector<double> values);

// Between the values that leave out `share` of them at each end. Those not finite do not count.
Interval middle_of(std::vector<double> values, double share);

struct Window {
  View view;
  Interval across;
  Interval upward;
  // What is nearer to the viewer than this would hide a room, and is drawn behind it.
  double ceiling = std::numeric_limits<double>::infinity();

  bool holds(const Position& position) const;
  // Grows to take in another of the same view.
  void include(const Window& other);
};

// Takes in the bulk of the points.
Window window_on(const std::vector<Position>& positions, const View& view);

}  // namespace pointserve::plot
