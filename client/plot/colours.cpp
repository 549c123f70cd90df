#include "client/plot/colours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace pointserve::plot {
namespace {

Colour along(std::span<const Colour> stops, double share) {
  if (std::isnan(share)) return kMuted;
  const double place = std::clamp(share, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const size_t stop = std::min(static_cast<size_t>(place), stops.size() - 2);
  return mix(stops[stop], stops[stop + 1], place - static_cast<double>(stop));
}

}  // namespace

Colour ramp(double share) {
  static constexpr std::array<Colour, 6> kStops{0x3b54c4, 0x2aa4e8, 0x3fdcae,
                                                0xc4ea4e, 0xffb23e, 0xff5a48};
  return along(kStops, share);
}

Colour category(double number) {
  static constexpr std::array<Colour, 7> kHues{0xff5c5c, 0xffd84a, 0x52e06a, 0x3fe0e0,
                                               0x5c85ff, 0xf06cf0, 0xff5c5c};
  const double turns = number * std::numbers::phi;
  return along(kHues, turns - std::floor(turns));
}

Colour lightened(Colour colour) {
  constexpr double kGamma = 0.7;
  Colour light = 0;
  for (const int shift : {0, 8, 16}) {
    const double channel = 255 * std::pow(((colour >> shift) & 0xff) / 255.0, kGamma);
    light |= static_cast<Colour>(std::lround(channel)) << shift;
  }
  return light;
}

Colour mix(Colour from, Colour to, double share) {
  Colour mixed = 0;
  for (const int shift : {0, 8, 16}) {
    const double channel = std::lerp((from >> shift) & 0xff, (to >> shift) & 0xff, share);
    mixed |= static_cast<Colour>(std::lround(channel)) << shift;
  }
  return mixed;
}

}  // namespace pointserve::plot
