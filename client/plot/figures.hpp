#pragma once

#include <optional>
#include <string>

#include "client/plot/panel.hpp"

// The pictures of clouds. Lengths are taken to be metres.
namespace pointserve::plot {

v1::Image draw_cloud(const std::string& name, const Points& points, std::optional<View> view = {});

// Before and after, at one scale unless the steps moved the cloud away.
v1::Image draw_filtering(const std::string& steps, const Points& before, const Points& after);

// The source over the target, at the guess and at the pose that was found.
v1::Image draw_registration(const std::string& verdict, const Points& guessed,
                            const Points& aligned, const Points& target);

// A path through what the sensor saw, from above. One too short to see there gets a close-up.
v1::Image draw_trajectory(const std::vector<Waypoint>& path, const Points& scene,
                          const Position& up);

}  // namespace pointserve::plot
