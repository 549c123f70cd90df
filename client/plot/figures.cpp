#include "client/plot/figures.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace pointserve::plot {
namespace {

using Meaning = Points::Meaning;

// Of the values at each end, the share that the ramp gives its last colour.
constexpr double kSaturated = 0.02;

std::string count_of(const Points& points) {
  return counted(points.positions.size(), "point", "points");
}

Scale height_scale(const Points& points, const Window& window, int axis = 2) {
  std::vector<double> heights;
  for (const Position& position : points.positions) {
    const bool shown = window.holds(position) && position[2] <= window.ceiling;
    if (shown) heights.push_back(position[axis]);
  }
  return {{Axis{axis}.name()}, middle_of(std::move(heights), kSaturated)};
}

Colour on_scale(const Interval& range, double value) {
  return ramp(range.size() > 0 || std::isnan(value) ? (value - range.low) / range.size() : 0.5);
}

Panel cloud_panel(const std::string& title, const Points& points, const Window& window,
                  const Scale& heights) {
  Panel panel{.title = title, .caption = count_of(points), .window = window};
  const std::vector<double>& values = points.values;
  Layer& layer = panel.layers.emplace_back(Layer{&points.positions});
  switch (points.meaning) {
    case Meaning::kHeight:
      panel.scale = heights;
      layer.colour_of = [&points, heights](size_t i) {
        return on_scale(heights.range, points.positions[i][heights.field[0] - 'x']);
      };
      break;
    case Meaning::kMeasurement:
      panel.scale = Scale{points.field, middle_of(values, kSaturated)};
      layer.colour_of = [&values, range = panel.scale->range](size_t i) {
        return on_scale(range, values[i]);
      };
      break;
    case Meaning::kCategory: {
      const size_t kinds = std::unordered_set(values.begin(), values.end()).size();
      panel.caption += ", " + (points.field == "label" ? counted(kinds, "label", "labels")
                                                       : "by " + points.field);
      layer.colour_of = [&values](size_t i) { return category(values[i]); };
      break;
    }
    case Meaning::kColour:
      layer.colour_of = [&values](size_t i) { return lightened(static_cast<Colour>(values[i])); };
      break;
  }
  if (points.positions.empty()) panel.scale.reset();
  return panel;
}

Layer in_one_colour(const Points& points, Colour colour) {
  return {&points.positions, [colour](size_t) { return colour; }};
}

double longer_side(const Window& window) {
  return std::max(window.across.size(), window.upward.size());
}

}  // namespace

v1::Image draw_cloud(const std::string& name, const Points& points, std::optional<View> view) {
  const View natural = natural_view(points);
  const bool overruled = view && view->toward_viewer != natural.toward_viewer;
  const Window window = window_on(points.positions, overruled ? *view : natural);
  return draw_panels({cloud_panel(name, points, window, height_scale(points, window))});
}

v1::Image draw_filtering(const std::string& steps, const Points& before, const Points& after) {
  const Window window = window_on(before.positions, natural_view(before));
  const Scale heights = height_scale(before, window);
  const size_t inside =
      std::ranges::count_if(after.positions, [&](const Position& p) { return window.holds(p); });
  const bool stayed = 2 * inside >= after.positions.size();
  Window later = stayed ? window : window_on(after.positions, window.view);
  // A ceiling that is all there is hides nothing.
  if (std::ranges::all_of(after.positions, [&](auto& p) { return p[2] > later.ceiling; })) {
    later.ceiling = Window().ceiling;
  }
  Panel result = cloud_panel(steps.empty() ? "After" : "After " + steps, after, later,
                             stayed ? heights : height_scale(after, later));
  if (stayed && after.meaning == Meaning::kCategory) result.backdrop = &before.positions;
  return draw_panels({cloud_panel("Before", before, window, heights), result});
}

v1::Image draw_registration(const std::string& verdict, const Points& guessed,
                            const Points& aligned, const Points& target) {
  // Each panel frames both clouds, as a guess may be far off.
  const View view = natural_view(target.positions.empty() ? aligned : target);
  const Window around_target = window_on(target.positions, view);
  const auto window_with = [&](const Points& source) {
    if (source.positions.empty()) return around_target;
    Window window = window_on(source.positions, view);
    if (!target.positions.empty()) window.include(around_target);
    return window;
  };
  Window before = window_with(guessed);
  Window after = window_with(aligned);
  if (longer_side(before) < 2 * longer_side(after)) {
    after.include(before);
    before = after;
  }
  const auto panel = [&](const char* title, const Points& source, const Window& window) {
    Panel overlay{.title = title, .window = window};
    overlay.layers = {in_one_colour(source, kOrange), in_one_colour(target, kBlue)};
    overlay.swatches.push_back({kOrange, "source"});
    if (!target.positions.empty()) overlay.swatches.push_back({kBlue, "target"});
    return overlay;
  };
  std::vector panels{panel("Before", guessed, before), panel("After", aligned, after)};
  panels.back().caption = verdict;
  return draw_panels(panels);
}

v1::Image draw_trajectory(const std::vector<Waypoint>& path, const Points& scene,
                          const Position& up) {
  const View view = view_from_above(up);
  Window close_up = window_on({path.front().position}, view);
  double length = 0;
  for (size_t i = 1; i < path.size(); ++i) {
    const Position& from = path[i - 1].position;
    const Position& to = path[i].position;
    length += std::hypot(to[0] - from[0], to[1] - from[1], to[2] - from[2]);
    close_up.include(window_on({to}, view));
  }
  Window window = scene.positions.empty() ? close_up : window_on(scene.positions, view);
  window.include(close_up);

  Panel whole = cloud_panel("Trajectory", scene, window,
                            height_scale(scene, window, view.toward_viewer.index));
  whole.layers.front().colour_of = [bright = whole.layers.front().colour_of](size_t i) {
    return mix(bright(i), kBackground, 0.35);
  };
  whole.caption = counted(path.size(), "frame", "frames") + ", " + length_text(length);
  whole.path = path;
  whole.swatches = {{kGreen, "start"}, {kOrange, "end"}};
  if (std::ranges::any_of(path, &Waypoint::lost)) whole.swatches.push_back({kRed, "lost"});
  if (length == 0 || 10 * longer_side(close_up) >= longer_side(window)) return draw_panels({whole});
  return draw_panels(
      {whole, {.title = "Close-up", .window = close_up, .path = path, .swatches = whole.swatches}});
}

}  // namespace pointserve::plot
