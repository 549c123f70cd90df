#include "server/operations/registration_messages.hpp"

#include "server/frame/convert.hpp"

namespace pointserve::server {

void describe(const gpu::Pose& pose, v1::Pose& message) {
  const std::array<double, 16> matrix = gpu::matrix_of(pose);
  message.mutable_matrix()->Add(matrix.begin(), matrix.end());
}

void describe(const gpu::RegistrationResult& result, v1::RegisterResponse& response) {
  describe(result.T_target_source, *response.mutable_t_target_source());
  response.set_converged(result.converged());
  response.set_accepted(result.accepted());
  response.set_stop_reason(static_cast<v1::StopReason>(result.stop_reason));
  response.set_iterations(result.iterations);
  response.set_inlier_fraction(result.inlier_fraction);
  response.set_inlier_rmse(result.inlier_rmse);
  if (result.fitness) response.set_fitness(*result.fitness);
  response.set_fits(result.fits);
  response.set_degenerate(result.degenerate);
  for (const gpu::Twist& twist : result.unconstrained) {
    v1::Twist& described = *response.add_unconstrained();
    describe(twist.turn(), *described.mutable_rotation());
    describe(twist.move(), *described.mutable_translation());
  }
  response.mutable_information()->Add(result.information.begin(), result.information.end());
  response.set_source_points(result.source_points);
  response.set_target_points(result.target_points);
}

}  // namespace pointserve::server
