#pragma once

#include <memory>
#include <span>
#include <string>

#include "client/plot/colours.hpp"
#include "pointserve/v1/image.pb.h"

namespace pointserve::plot {

// In pixels, with y down.
struct Spot {
  double x = 0;
  double y = 0;
};

struct Box {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;

  int right() const { return left + width; }
  int bottom() const { return top + height; }
};

enum class Align { kLeft, kRight };

struct TextStyle {
  Colour colour = kMuted;
  double size = 16;
  bool bold = false;
  Align align = Align::kLeft;
};

// The few things that we draw with cairo.
class Canvas {
 public:
  Canvas(int width, int height);
  ~Canvas();

  // Limits what follows to `box`, in place of any earlier limit.
  void clip(const Box& box);
  void fill(const Box& box, Colour colour);
  void disc(Spot centre, double diameter, Colour colour);
  void ring(Spot centre, double diameter, Colour colour);
  void line(std::span<const Spot> spots, double width, Colour colour);
  // A MONO8 or RGB8 image, stretched over the box and dimmed, for marks to stand out on it.
  void image(const v1::Image& image, const Box& box);
  // `at` is on the baseline. Returns the text's width.
  double text(Spot at, const std::string& text, const TextStyle& style = {});

  // RGB8.
  v1::Image pixels() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pointserve::plot
