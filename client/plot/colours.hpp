#pragma once

#include <cstdint>

namespace pointserve::plot {

using Colour = uint32_t;  // 0xRRGGBB

constexpr Colour kBackground = 0x11151c;
constexpr Colour kBand = 0x1b212b;  // Behind text.
constexpr Colour kFaint = 0x353d4a;
constexpr Colour kMuted = 0x9aa5b4;
constexpr Colour kBright = 0xf2f5f9;
constexpr Colour kOrange = 0xffa03c;
constexpr Colour kBlue = 0x3fa9f5;
constexpr Colour kGreen = 0x46d17a;
constexpr Colour kRed = 0xff4d5e;

// From blue at 0 to red at 1. NaN is grey.
Colour ramp(double share);

// Neighbouring numbers get colours that are far apart.
Colour category(double number);

// With its dark tones lifted, to stand out from the background.
Colour lightened(Colour colour);

// `share` of the way from one to the other.
Colour mix(Colour from, Colour to, double share);

}  // namespace pointserve::plot
