#pragma once

#include "client/sim/lidar.hpp"

namespace pointserve::sim {

// A car's journey through a town.
struct Drive {
  Scene scene;
  // One for each turn of the lidar, each beginning where the last ended.
  std::vector<Sweep> sweeps;
};

// From rest, along `length` metres of road with a right-angled bend after every 80 to 160 m. The
// car reaches 12 m/s, brakes to 6 for the bends, and sways on its springs.
Drive town_drive(double length, uint64_t seed = 0, double period = Lidar{}.period);

}  // namespace pointserve::sim
