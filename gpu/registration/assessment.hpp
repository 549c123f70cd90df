#pragma once

// Judges a pose by the surfaces themselves, and so alike for every method. A method's own Hessian
// will not do: ICP's is never degenerate, and GICP's trusts the false planes that a lidar's rings
// draw across a corridor.

#include "gpu/registration/solver.hpp"

namespace pointserve::gpu {

// How a sample of the pairs resists twists of the source.
template <class T>
struct Constraints {
  TwistForm<T> displacement;  // The squared distance that the points move.
  TwistForm<T> resistance;    // The part of it that crosses their surfaces.
  TwistForm<T> agreement;     // The part of that from points which lie on the target's surface.
  // For clouds that have no surfaces: the pairs, those amid a scatter, and those that coincide.
  T pairs = 0;
  T scattered = 0;
  T coincident = 0;

  // `across` is the outer product of the surface's normal.
  POINTSERVE_HD void add(Vec3f arm, const Sym3<float>& across, bool on_surface) {
    displacement.add(arm, Sym3<float>::diagonal(1));
    resistance.add(arm, across);
    if (on_surface) agreement.add(arm, across);
  }

  // The displacement's entries are the moments of the arms.
  POINTSERVE_HD T moment(uint32_t row, uint32_t column) const {
    return displacement.at[packed_index(row, column)];
  }
  POINTSERVE_HD T points() const { return moment(5, 5); }
  POINTSERVE_HD Vec3<T> mean_arm() const {
    return Vec3<T>{moment(4, 2), moment(5, 0), moment(3, 1)} / points();
  }
  POINTSERVE_HD T radius() const {
    return std::sqrt((moment(0, 0) + moment(1, 1) + moment(2, 2)) / (2 * points()));
  }
};

template <class T>
struct Overlap {
  T points = 0;
  T inliers = 0;
  T inlier_squares = 0;
  T all_squares = 0;

  // The distance is infinite for a point that has no partner.
  POINTSERVE_HD void add(float squared_distance, float reach) {
    points += 1;
    all_squares += squared_distance;
    if (squared_distance > reach * reach) return;
    inliers += 1;
    inlier_squares += squared_distance;
  }
};

// What is asked of a pose, for every twist.
struct Demands {
  // The twist is unconstrained if less than this share of its displacement crosses surfaces.
  // Simulated corridors and tunnels measure up to 0.007, and real scans from 0.03.
  double resistance = 0.012;
  // The share of that resistance which must come from surfaces that coincide.
  double agreement = 0.5;
};

struct Assessment {
  bool degenerate = true;
  bool surfaces_agree = false;
  uint32_t unconstrained_count = 0;
  Twist unconstrained[6];
  Overlap<double> overlap;
  uint32_t target_points = 0;

  // Also takes the pose back to the guess along whatever is unconstrained.
  POINTSERVE_HD void conclude(const Constraints<double>& sums, const Demands& least,
                              Solver& solver) {
    if (sums.scattered > 0.8 * sums.pairs) {
      degenerate = false;
      surfaces_agree = sums.coincident > least.agreement * sums.pairs;
      return;
    }
    // The slack lets a twist that meets no resistance pass.
    TwistForm<double> agreement = sums.agreement;
    for (uint32_t i = 0; i < kPacked6x6; ++i) {
      agreement.at[i] += least.resistance / 4 * sums.displacement.at[i];
    }
    surfaces_agree = agreement.exceeds(least.agreement, sums.resistance);
    degenerate = !sums.resistance.exceeds(least.resistance, sums.displacement);

    Twist twists[6];
    if (!degenerate || !principal_twists(sums.resistance, sums.displacement, twists)) return;
    for (const Twist& twist : twists) {
      if (sums.resistance(twist, twist) > least.resistance) continue;
      unconstrained[unconstrained_count++] = twist * std::sqrt(sums.points());
    }
    solver.move_to(nearest_to_guess(sums, solver));
  }

 private:
  // Least squares over the unconstrained twists, at the sensor or else at the points' mean. A turn
  // counts as the distance that it moves the points, so that the unit of length does not matter.
  POINTSERVE_HD Pose nearest_to_guess(const Constraints<double>& sums, const Solver& solver) const {
    const Vec3d held =
        solver.sensor ? solver.pose * *solver.sensor : solver.pivot() + sums.mean_arm();
    const double radius = sums.radius();
    const Pose undo = solver.guess * solver.pose.inverse();
    const Twist back = Twist::of(turn_of(undo.rotation) * radius, undo * held - held);
    Twist basis[6];
    Twist step;
    for (uint32_t i = 0; i < unconstrained_count; ++i) {
      const Twist& free = unconstrained[i];
      Twist twist = Twist::of(free.turn() * radius, free.move_at(held - solver.pivot()));
      for (uint32_t k = 0; k < i; ++k) twist = twist + basis[k] * -dot(basis[k], twist);
      basis[i] = twist * (1 / std::sqrt(dot(twist, twist)));
      step = step + basis[i] * dot(basis[i], back);
    }
    return Twist::of(step.turn() / radius, step.move()).about(held) * solver.pose;
  }
};

// For the methods for clouds.
void assess(Executor& executor, const PointTree& source, const PointTree& target,
            const RegistrationOptions& options, Solver* solver, Assessment* assessment);

// The final state in the user's terms.
Pending<RegistrationResult> pending_result(const Solver* solver, const Assessment* assessment,
                                           const RegistrationOptions& options, Vec3d source_origin,
                                           Vec3d target_origin);

}  // namespace pointserve::gpu
