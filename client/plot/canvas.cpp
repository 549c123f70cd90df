#include "client/plot/canvas.hpp"

#include <cairo.h>

#include <algorithm>
#include <numbers>

#include "common/io/error.hpp"
#include "common/io/scalar.hpp"

namespace pointserve::plot {
namespace {

using Surface = std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)>;
using Context = std::unique_ptr<cairo_t, decltype(&cairo_destroy)>;

void check(cairo_status_t status) {
  if (status != CAIRO_STATUS_SUCCESS) io::fail("cannot draw: {}", cairo_status_to_string(status));
}

Surface new_surface(int width, int height) {
  Surface surface(cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height),
                  cairo_surface_destroy);
  check(cairo_surface_status(surface.get()));
  return surface;
}

// Each pixel is a Colour, and rows have no padding.
char* data_of(const Surface& surface) {
  cairo_surface_flush(surface.get());
  return reinterpret_cast<char*>(cairo_image_surface_get_data(surface.get()));
}

// A file's name need not be UTF-8, and cairo draws nothing more after text that is not.
std::string drawable(std::string text) {
  // This is the one call that checks a string without spoiling anything shared if it is bad.
  cairo_font_face_t* trial =
      cairo_toy_font_face_create(text.c_str(), CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  const bool valid = cairo_font_face_status(trial) == CAIRO_STATUS_SUCCESS;
  cairo_font_face_destroy(trial);
  std::ranges::replace_if(
      text, [&](unsigned char c) { return c < ' ' || (c > '~' && !valid); }, '?');
  return text;
}

}  // namespace

struct Canvas::State {
  Surface surface;
  Context context{cairo_create(surface.get()), cairo_destroy};

  cairo_t* with(Colour colour) const {
    const auto channel = [&](int shift) { return ((colour >> shift) & 0xff) / 255.0; };
    cairo_new_path(context.get());
    cairo_set_source_rgb(context.get(), channel(16), channel(8), channel(0));
    return context.get();
  }

  cairo_t* circle(Spot centre, double diameter, Colour colour) const {
    cairo_arc(with(colour), centre.x, centre.y, diameter / 2, 0, 2 * std::numbers::pi);
    return context.get();
  }
};

Canvas::Canvas(int width, int height) : state_(new State{new_surface(width, height)}) {
  cairo_set_line_join(state_->context.get(), CAIRO_LINE_JOIN_ROUND);
  fill({0, 0, width, height}, kBackground);
}

Canvas::~Canvas() = default;

void Canvas::clip(const Box& box) {
  cairo_t* pen = state_->with(kBackground);
  cairo_reset_clip(pen);
  cairo_rectangle(pen, box.left, box.top, box.width, box.height);
  cairo_clip(pen);
}

void Canvas::fill(const Box& box, Colour colour) {
  cairo_t* pen = state_->with(colour);
  cairo_rectangle(pen, box.left, box.top, box.width, box.height);
  cairo_fill(pen);
}

void Canvas::disc(Spot centre, double diameter, Colour colour) {
  cairo_fill(state_->circle(centre, diameter, colour));
}

void Canvas::ring(Spot centre, double diameter, Colour colour) {
  cairo_t* pen = state_->circle(centre, diameter, colour);
  cairo_set_line_width(pen, 1.2);
  cairo_stroke(pen);
}

void Canvas::line(std::span<const Spot> spots, double width, Colour colour) {
  cairo_t* pen = state_->with(colour);
  for (const Spot& spot : spots) cairo_line_to(pen, spot.x, spot.y);
  cairo_set_line_width(pen, width);
  cairo_stroke(pen);
}

void Canvas::image(const v1::Image& image, const Box& box) {
  const Surface source = new_surface(image.width(), image.height());
  const std::string& bytes = image.buffer().data();
  const size_t count = size_t{image.width()} * image.height();
  const size_t channels = image.encoding() == v1::IMAGE_ENCODING_RGB8 ? 3 : 1;
  char* out = data_of(source);
  for (size_t i = 0; i < count; ++i) {
    const auto channel = [&](size_t c) -> Colour {
      return static_cast<uint8_t>(bytes.at(i * channels + c % channels));
    };
    io::store(channel(0) << 16 | channel(1) << 8 | channel(2), out + i * sizeof(Colour));
  }
  cairo_surface_mark_dirty(source.get());

  cairo_t* pen = state_->context.get();
  cairo_save(pen);
  cairo_translate(pen, box.left, box.top);
  cairo_scale(pen, 1.0 * box.width / image.width(), 1.0 * box.height / image.height());
  cairo_set_source_surface(pen, source.get(), 0, 0);
  cairo_paint_with_alpha(pen, 0.6);
  cairo_restore(pen);
}

double Canvas::text(Spot at, const std::string& text, const TextStyle& style) {
  const std::string shown = drawable(text);
  cairo_t* pen = state_->with(style.colour);
  cairo_select_font_face(pen, "sans-serif", CAIRO_FONT_SLANT_NORMAL,
                         style.bold ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
  cairo_set_font_size(pen, style.size);
  cairo_text_extents_t extents{};
  cairo_text_extents(pen, shown.c_str(), &extents);
  cairo_move_to(pen, at.x - (style.align == Align::kRight ? extents.x_advance : 0), at.y);
  // As outlines, since the system's settings for text may add an LCD's coloured fringes.
  cairo_text_path(pen, shown.c_str());
  cairo_fill(pen);
  return extents.x_advance;
}

v1::Image Canvas::pixels() const {
  check(cairo_status(state_->context.get()));
  v1::Image image;
  image.set_width(cairo_image_surface_get_width(state_->surface.get()));
  image.set_height(cairo_image_surface_get_height(state_->surface.get()));
  image.set_encoding(v1::IMAGE_ENCODING_RGB8);
  std::string& bytes = *image.mutable_buffer()->mutable_data();
  const char* in = data_of(state_->surface);
  for (size_t i = 0; i < size_t{image.width()} * image.height(); ++i) {
    const auto colour = io::load<Colour>(in + i * sizeof(Colour));
    for (const int shift : {16, 8, 0}) bytes.push_back(static_cast<char>(colour >> shift));
  }
  return image;
}

}  // namespace pointserve::plot
