#include "client/plot/panel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pointserve::plot {
namespace {

constexpr int kFooterHeight = 58;
constexpr int kPadding = 16;
constexpr int kGap = 4;
constexpr TextStyle kSmall{.size = 14};
constexpr TextStyle kSmallFromRight{.size = 14, .align = Align::kRight};

// The longest of 1, 2 or 5 times a power of ten that is at most `limit`.
double round_length(double limit) {
  const double power = std::pow(10, std::floor(std::log10(limit)));
  return power * (limit >= 5 * power ? 5 : limit >= 2 * power ? 2 : 1);
}

// With enough digits to tell it from a value that differs by a hundredth of `span`.
std::string number_text(double value, double span) {
  if (!(span > 0) || std::abs(value) >= 1e12) return fmt::format("{:.10g}", value);
  const double decimals = std::clamp(2 - std::floor(std::log10(span)), 0.0, 9.0);
  const bool rounds_to_zero = std::abs(value) < 0.5 * std::pow(10, -decimals);  // never -0.0
  return fmt::format("{:.{}f}", rounds_to_zero ? 0.0 : value, static_cast<int>(decimals));
}

void draw_scale_bar(Canvas& canvas, const Projection& projection, Spot left) {
  constexpr double kLongestBar = 180;
  const double length = round_length(kLongestBar / projection.pixels_per_unit());
  const double right = left.x + std::round(length * projection.pixels_per_unit());
  const std::array<Spot, 4> bar{{{left.x, left.y - 9}, left, {right, left.y}, {right, left.y - 9}}};
  canvas.line(bar, 2, kBright);
  const double focus = projection.window().view.focus;
  const std::string where = focus > 0 ? " at z = " + length_text(focus) : "";
  canvas.text({right + 10, left.y + 1}, length_text(length) + where, {.colour = kBright});
}

// From the right end, leftward.
void draw_legend(Canvas& canvas, const Panel& panel, Spot end) {
  for (size_t i = panel.swatches.size(); i-- > 0;) {
    end.x -= canvas.text(end, panel.swatches[i].meaning, kSmallFromRight);
    canvas.disc({end.x - 12, end.y - 5}, 11, panel.swatches[i].colour);
    end.x -= 36;
  }
  if (!panel.scale) return;
  constexpr int kWidth = 110;
  const Interval& range = panel.scale->range;
  end.x -= canvas.text(end, number_text(range.high, range.size()), kSmallFromRight) + 8 + kWidth;
  for (int x = 0; x < kWidth; ++x) {
    canvas.fill({static_cast<int>(end.x) + x, static_cast<int>(end.y) - 10, 1, 10},
                ramp(x / (kWidth - 1.0)));
  }
  canvas.text({end.x - 8, end.y}, panel.scale->field + "   " + number_text(range.low, range.size()),
              kSmallFromRight);
}

// Which way the axes point, where the middle of the picture is, and what it leaves out.
std::string bearings(const Window& window, size_t outside) {
  const auto describe = [&](const Axis& axis, const Interval& interval, const char* direction) {
    const double span = std::max(window.across.size(), window.upward.size());
    return std::pair(fmt::format("{} {}", axis.name(), direction),
                     number_text(axis.sign * interval.middle() + 0.0, span));
  };
  const View& view = window.view;
  const auto across = describe(view.right, window.across, view.right.sign > 0 ? "right" : "left");
  const auto upward = describe(view.up, window.upward, view.up.sign > 0 ? "up" : "down");
  std::string text = fmt::format("{}, {}; centre {}, {}", across.first, upward.first, across.second,
                                 upward.second);
  if (std::isfinite(window.ceiling)) text += "; ceiling in grey";
  if (outside > 0) text += "; " + counted(outside, "point", "points") + " outside";
  return text;
}

void draw_path(Canvas& canvas, const Projection& projection, const std::vector<Waypoint>& path) {
  if (path.empty()) return;
  std::vector<Spot> spots(path.size());
  std::ranges::transform(path, spots.begin(), std::cref(projection), &Waypoint::position);
  canvas.line(spots, 7, kBackground);
  canvas.line(spots, 3, kBright);
  const auto mark = [&](Spot spot, double diameter, Colour colour) {
    canvas.disc(spot, diameter + 4, kBackground);
    canvas.disc(spot, diameter, colour);
  };
  mark(spots.front(), 13, kGreen);
  mark(spots.back(), 13, kOrange);
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i].lost) canvas.disc(spots[i], 9, kRed);
  }
}

void draw_panel(Canvas& canvas, const Panel& panel, const Box& box) {
  const Box area{box.left, box.top + kHeaderHeight, box.width,
                 box.height - kHeaderHeight - kFooterHeight};
  const Projection projection(panel.window, area);
  canvas.clip(area);
  canvas.fill(area, kBackground);
  if (panel.backdrop != nullptr) {
    draw_dots(canvas, projection, {{panel.backdrop, [](size_t) { return kFaint; }}});
  }
  const size_t outside = draw_dots(canvas, projection, panel.layers);
  draw_path(canvas, projection, panel.path);

  draw_header(canvas, box, panel.title, panel.caption);
  const double left = box.left + kPadding;
  canvas.fill({box.left, area.bottom(), box.width, kFooterHeight}, kBand);
  draw_scale_bar(canvas, projection, {left, area.bottom() + 23.0});
  draw_legend(canvas, panel, {1.0 * box.right() - kPadding, area.bottom() + 24.0});
  canvas.text({left, box.bottom() - 12.0}, bearings(panel.window, outside), kSmall);
}

}  // namespace

v1::Image draw_panels(const std::vector<Panel>& panels) {
  const Window& window = panels.front().window;
  const double ratio = window.across.size() / window.upward.size();
  const double aspect = std::isnan(ratio) ? 1.4 : std::clamp(ratio, 0.8, 3.0);
  const int count = static_cast<int>(panels.size());
  const bool stacked = count == 1 || aspect > 2;
  const double widest = stacked ? 1400 : 1800.0 / count;
  const int width = static_cast<int>(std::min(widest, 900 * aspect));
  const int height = static_cast<int>(width / aspect) + kHeaderHeight + kFooterHeight;

  const int step_x = stacked ? 0 : width + kGap;
  const int step_y = stacked ? height + kGap : 0;
  const Box whole{0, 0, width + (count - 1) * step_x, height + (count - 1) * step_y};
  Canvas canvas(whole.width, whole.height);
  canvas.fill(whole, kFaint);
  for (int i = 0; i < count; ++i) {
    draw_panel(canvas, panels[i], {i * step_x, i * step_y, width, height});
  }
  return canvas.pixels();
}

void draw_header(Canvas& canvas, const Box& box, const std::string& title,
                 const std::string& caption) {
  const double baseline = box.top + 28;
  canvas.clip(box);
  canvas.fill({box.left, box.top, box.width, kHeaderHeight}, kBand);
  const double caption_width =
      canvas.text({1.0 * box.right() - kPadding, baseline}, caption, {.align = Align::kRight});
  canvas.clip({box.left, box.top,
               std::max(box.width - static_cast<int>(caption_width) - 2 * kPadding, 0),
               kHeaderHeight});
  canvas.text({1.0 * box.left + kPadding, baseline}, title,
              {.colour = kBright, .size = 18, .bold = true});
  canvas.clip(box);
}

std::string counted(size_t count, const char* one, const char* several) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits + " " + (count == 1 ? one : several);
}

std::string length_text(double metres) {
  if (metres >= 999.5) return fmt::format("{:.4g} km", metres / 1000);
  if (metres >= 0.9995 || metres == 0) return fmt::format("{:.3g} m", metres);
  if (metres >= 0.009995) return fmt::format("{:.3g} cm", metres * 100);
  return fmt::format("{:.3g} mm", metres * 1000);
}

}  // namespace pointserve::plot
