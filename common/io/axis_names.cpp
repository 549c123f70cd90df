#include "common/io/axis_names.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/io/text.hpp"

namespace pointserve::io {
namespace {

using Words = std::vector<std::string_view>;

bool is_among(const std::string& word, const Words& words) {
  return std::ranges::count(words, word) > 0;
}

// How well a name stands for an axis, from not at all to best.
enum class Fit {
  kNone,
  kSurveyorsSecond,  // Ortho. Height
  kSurveyorsFirst,   // elevation_m
  kLetterInPhrase,   // pos_x
  kSurveyors,        // Easting (m)
  kLetterFirst,      // x_m
  kLetterWithUnit,   // X (m)
  kLetter,
  kSibling  // Point Z, where x is Point X
};

Fit fit(std::string_view name, size_t axis) {
  static const std::array<Words, 3> kSurveyors{
      Words{"easting", "east", "rechtswert"}, Words{"northing", "north", "hochwert"},
      Words{"elevation", "elev", "height", "altitude", "alt", "h\u00F6he", "hoehe"}};
  static const Words kNoPosition{"acc",    "accuracy", "antenna", "delta",    "err",    "error",
                                 "geoid",  "score",    "normal",  "normals",  "offset", "residual",
                                 "rms",    "rmse",     "sd",      "sigma",    "speed",  "std",
                                 "stddev", "v",        "var",     "variance", "vel",    "velocity"};
  static const Words kDatums{"ellipsoid", "ellipsoidal", "grid", "ortho", "orthometric", "utm"};
  const std::string letter(kAxes.substr(axis, 1));
  if (lower_case(name) == letter) return Fit::kLetter;
  const Names words = words_of(name);
  const auto has = [&](const Words& wanted) {
    return std::ranges::any_of(words, [&](const auto& word) { return is_among(word, wanted); });
  };
  const bool of_a_thing = words.front() == "height" && has({"of"});
  if (has(kNoPosition) || of_a_thing || words.size() > 4) return Fit::kNone;
  const bool alone = words_of(name.substr(0, name.find_first_of("(["))).size() == 1;
  // Ouster numbers a beam's returns, as in X1 (m).
  if (words.front() == letter || (words.front() == letter + "1" && words.size() > 1)) {
    return alone ? Fit::kLetterWithUnit : Fit::kLetterFirst;
  }
  // ParaView and VeloView number the axes.
  if (has({letter}) || (words.front() == "points" && words.back() == std::to_string(axis))) {
    return Fit::kLetterInPhrase;
  }
  if (is_among(words.front(), kSurveyors[axis])) {
    return alone ? Fit::kSurveyors : Fit::kSurveyorsFirst;
  }
  // A rod's or a tree's height is no position.
  const bool of_datum = is_among(words.front(), kDatums) && has(kSurveyors[axis]);
  return of_datum ? Fit::kSurveyorsSecond : Fit::kNone;
}

// Whether it is the name of x with the axis's letter in the place of that one.
bool is_sibling(std::string_view name, size_t axis, std::string_view name_of_x) {
  Names expected = words_of(name_of_x);
  const auto letter = std::ranges::find(expected, "x");
  if (letter == expected.end()) return false;
  *letter = kAxes[axis];
  return words_of(name) == expected;
}

// Beside an Elevation_m, a Height is as likely a tree's.
bool is_doubtful_height(std::string_view name, const Names& names) {
  const auto is_rival = [](const std::string& other) {
    return is_among(words_of(other).front(), {"elevation", "elev", "rl"});
  };
  return words_of(name).front() == "height" && std::ranges::any_of(names, is_rival);
}

}  // namespace

Names words_of(std::string_view name) {
  Names words(1);
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0 || (c & 0x80) != 0) {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.size() > 1 && words.back().empty()) words.pop_back();
  return words;
}

bool may_name_axis(std::string_view name, size_t axis) {
  return fit(name, axis) != Fit::kNone;
}

Names with_axes_named(Names names) {
  std::vector<Fit> fits(names.size());
  std::string name_of_x;
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    std::ranges::transform(names, fits.begin(), [&](const std::string& name) {
      return is_sibling(name, axis, name_of_x) ? Fit::kSibling : fit(name, axis);
    });
    const auto best = std::ranges::max_element(fits);
    if (*best == Fit::kNone || std::ranges::count(fits, *best) > 1) return {};
    std::string& name = names[best - fits.begin()];
    if (is_doubtful_height(name, names)) return {};
    if (axis == 0) name_of_x = name;
    name = kAxes[axis];
  }
  return names;
}

}  // namespace pointserve::io
