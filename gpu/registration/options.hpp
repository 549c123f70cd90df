#pragma once

#include <optional>

#include "gpu/math/rigid.hpp"
#include "gpu/registration/robust_kernel.hpp"
#include "gpu/registration/surface.hpp"

namespace pointserve::gpu {

// The numbers are those of the API.
enum class Method : uint32_t { kGicp = 1, kIcp, kPointToPlane, kVgicp, kNdt, kProjective };

// proto/pointserve/v1/registration.proto describes these, and the defaults of those left empty.
struct RegistrationOptions {
  Method method = Method::kGicp;
  Pose guess;
  double leaf = 0.25;
  uint32_t neighbors = 10;
  std::optional<double> max_distance;
  std::optional<double> resolution;
  std::optional<RobustKernel::Kind> kernel;
  std::optional<double> kernel_scale;
  uint32_t max_iterations = 50;
  std::optional<double> tolerance;
  double min_overlap = 0.5;
  bool fitness = false;
  // Radians by which the source may be warped and still fit, as it is when deskewed by a guess.
  double warp = 0;
  // Along free motions the source's sensor keeps the guess, and not its centre. Only for a cloud
  // that is known to be in the sensor's frame: to hold a map's zero would swing the points.
  bool holds_sensor = false;

  // max_distance and resolution, or the method's defaults.
  double reach() const;
  double cell_edge() const;

  // Throws InvalidArgument, naming the field.
  void check() const;

  // What the method needs of each side.
  SurfaceOptions source_surface() const;
  SurfaceOptions target_surface() const;
};

}  // namespace pointserve::gpu
