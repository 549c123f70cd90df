#pragma once

#include "server/frame/frame_plan.hpp"

// The frames that every server warms, without being told to.
namespace pointserve::server {

// The tracker that they start.
inline constexpr const char* kWarmUpTracker = "warm-up";
inline constexpr std::uint64_t kWarmUpEpoch = 1;

// The size of a simulated scan. Graphs are built for a size class; the CPU has none to build, and
// so needs only a few points.
std::uint32_t scan_points(const gpu::Device& device);

// For each model, each kind of input and each size class that a sensor's data is likely to be in.
std::vector<FrameRequest> inference_frames(const gpu::Device& device, const Models& models);

// Those, and filters, registrations, odometry and image features.
std::vector<FrameRequest> usual_frames(const gpu::Device& device, const Models& models,
                                       const Maps& maps);

}  // namespace pointserve::server
