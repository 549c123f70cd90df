#include "client/plot/view.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace pointserve::plot {
namespace {

// Enough points to judge a cloud's shape by.
constexpr size_t kSample = 100'000;

template <typename Measure>
std::vector<double> each(const std::vector<Position>& positions, Measure measure) {
  std::vector<double> values(positions.size());
  std::ranges::transform(positions, values.begin(), measure);
  return values;
}

std::vector<double> along(int axis, const std::vector<Position>& positions) {
  return each(positions, [axis](const Position& p) { return p[axis]; });
}

// Drops the values that lie further outside the middle ones than `margin` times their span.
void trim(std::vector<double>& values, double share, double margin) {
  const Interval middle = middle_of(values, share);
  if (middle.size() == 0) return;
  const Interval fence{middle.low - margin * middle.size(), middle.high + margin * middle.size()};
  std::erase_if(values, [&](double value) { return !fence.holds(value); });
}

// A camera sees only what lies in a cone about its z axis, and not far.
bool is_in_a_cameras_frame(const std::vector<Position>& positions) {
  constexpr double kWidest = 1.5;
  constexpr double kFurthest = 20;
  const auto seen = std::ranges::count_if(positions, [](const Position& p) {
    return p[2] < kFurthest && std::max(std::abs(p[0]), std::abs(p[1])) <= kWidest * p[2];
  });
  return seen > 100 && static_cast<double>(seen) > 0.98 * static_cast<double>(positions.size());
}

// The underside of a thin layer, near the top of something as high as a room, that holds many
// points.
double find_ceiling(const std::vector<double>& heights) {
  constexpr Interval kRoomHeights{1.8, 15};
  constexpr int kLayers = 20;
  constexpr int kUpperLayers = 6;
  const Interval span = middle_of(heights, 0.01);
  const double thickness = span.size() / kLayers;
  for (int i = kUpperLayers; i >= 0 && kRoomHeights.holds(span.size()); --i) {
    const Interval layer{span.high - i * thickness, span.high - (i - 1) * thickness};
    const size_t inside = std::ranges::count_if(heights, [&](double h) { return layer.holds(h); });
    if (inside > 100 && inside * 8 > heights.size()) return layer.low - thickness;
  }
  return Window().ceiling;
}

}  // namespace

View natural_view(const Points& points) {
  const std::vector<Position> sample = thinned(points.positions, kSample);
  if (points.from_camera || is_in_a_cameras_frame(sample)) {
    View view = kCamera;
    view.focus = middle_of(along(2, sample), 0.49).low;
    return view;
  }
  const auto size = [&](int axis) { return bulk_of(along(axis, sample)).size(); };
  const Position sizes{size(0), size(1), size(2)};
  if (std::min(sizes[0], sizes[1]) >= sizes[2] / 5) return kTop;
  return sizes[0] >= sizes[1] ? kFront : kSide;
}

View view_from_above(const Position& up) {
  const auto* largest = std::ranges::max_element(up, {}, [](double v) { return std::abs(v); });
  const int index = static_cast<int>(largest - up.data());
  const double sign = std::copysign(1.0, *largest);
  if (index == 1) return {{0, 1}, {2, -sign}, {1, sign}};
  return {{(index + 1) % 3, 1}, {(index + 2) % 3, sign}, {index, sign}};
}

Interval middle_of(std::vector<double> values, double share) {
  // Beyond float32's range, differences could overflow.
  std::erase_if(values,
                [](double v) { return !(std::abs(v) <= std::numeric_limits<float>::max()); });
  if (values.empty()) return {};
  const auto left_out = static_cast<ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto nth = [&](auto place) { return std::ranges::nth_element(values, place), *place; };
  return {nth(values.begin() + left_out), nth(values.end() - 1 - left_out)};
}

Interval bulk_of(std::vector<double> values) {
  trim(values, 0.1, 10);
  trim(values, 0.01, 0.2);
  return middle_of(std::move(values), 0);
}

bool Window::holds(const Position& position) const {
  return across.holds(view.across(position)) && upward.holds(view.upward(position));
}

void Window::include(const Window& other) {
  const auto widen = [](Interval& interval, const Interval& by) {
    interval = {std::min(interval.low, by.low), std::max(interval.high, by.high)};
  };
  widen(across, other.across);
  widen(upward, other.upward);
  ceiling = std::min(ceiling, other.ceiling);
}

Window window_on(const std::vector<Position>& positions, const View& view) {
  const std::vector<Position> sample = thinned(positions, kSample);
  Window window{view, bulk_of(each(sample, std::bind_front(&View::across, view))),
                bulk_of(each(sample, std::bind_front(&View::upward, view)))};
  if (view == kTop) window.ceiling = find_ceiling(along(2, sample));
  return window;
}

}  // namespace pointserve::plot
