#include "client/sim/scene.hpp"

#include <random>

namespace pointserve::sim {
namespace {

constexpr Plane kGround{{0, 0, 1}, 0, 0.2};
constexpr Plane kCeiling{{0, 0, 1}, 3, 0.6};

class StreetBuilder {
 public:
  StreetBuilder(uint64_t seed, double length) : random_(seed), end_(length + kMargin) {}

  Scene build() && {
    for (const double side : {-1.0, 1.0}) {
      for (double x = -kMargin; x < end_;) x += add_house(x, side) + between(2, 7);
      for (double x = -kMargin; x < end_;) x += add_car(x, side) + between(2, 12);
      for (double x = -kMargin; x < end_;) x += add_tree(x, side) + between(4, 12);
    }
    return std::move(scene_);
  }

 private:
  static constexpr double kMargin = 100;

  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

  // Each of these starts at `x`, and returns the length that it takes.
  double add_house(double x, double side) {
    const Vector size{between(8, 18), between(8, 14), between(5, 15)};
    const Vector centre{x + size[0] / 2, side * (between(10, 15) + size[1] / 2), size[2] / 2};
    scene_.boxes.push_back({centre, size, between(-0.2, 0.2), between(0.3, 0.7)});
    return size[0];
  }

  double add_car(double x, double side) {
    const double length = between(3.8, 5);
    const Box body{{x + length / 2, side * between(4, 5), 0.6},
                   {length, 1.8, 0.8},
                   between(-0.15, 0.15),
                   between(0.2, 0.9)};
    scene_.boxes.push_back(body);
    scene_.boxes.push_back(
        {{body.centre[0], body.centre[1], 1.25}, {length / 2, 1.6, 0.5}, body.yaw, 0.1});
    return length;
  }

  // The thinnest are poles, and have no crown.
  double add_tree(double x, double side) {
    const double y = side * between(6.5, 8);
    const double radius = between(0.08, 0.4);
    scene_.cylinders.push_back({{x, y, 2}, radius, 4});
    if (radius > 0.2) scene_.cylinders.push_back({{x, y, 4.5}, 5 * radius, 3, 0.4});
    return radius;
  }

  std::mt19937_64 random_;
  double end_;
  Scene scene_{.planes = {kGround}};
};

}  // namespace

Scene street(uint64_t seed, double length) {
  return StreetBuilder(seed, length).build();
}

Scene room() {
  return {
      .planes =
          {kGround, kCeiling, {{1, 0, 0}, -6}, {{1, 0, 0}, 6}, {{0, 1, 0}, -4}, {{0, 1, 0}, 4}},
      .boxes = {{{4.5, 2.5, 0.4}, {2, 1, 0.8}, 0.3},
                {{-5.6, -1, 1}, {0.8, 2.4, 2}},
                {{0.5, -3.3, 0.45}, {2.2, 0.9, 0.9}, -0.1},
                {{-2.5, 3.2, 0.6}, {0.8, 0.8, 1.2}, 0.8}},
      .cylinders = {{{3, -2, 1.5}, 0.25, 3}, {{-3.5, -2.8, 0.4}, 0.4, 0.8}},
  };
}

Scene corridor() {
  return {.planes = {kGround, kCeiling, {{0, 1, 0}, -1.5}, {{0, 1, 0}, 1.5}}};
}

}  // namespace pointserve::sim
