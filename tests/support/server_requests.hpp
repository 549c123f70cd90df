#pragma once

#include <filesystem>
#include <string>

#include "pointserve/v1/frame.pb.h"

// Frames of each kind over simulated scans, with their inputs and outputs inline.
namespace pointserve::test {

inline constexpr char kModel[] = "second";

// Writes kModel, a second-kitti with random weights, into a model directory.
void write_test_model(const std::filesystem::path& directory);

inline constexpr std::uint32_t kSmallScan = 2'000;
inline constexpr std::uint32_t kUsualScan = 120'000;

// A street, from a lidar that casts about that many rays and has driven `x` metres along it.
v1::PointCloud street_scan(std::uint32_t rays = kSmallScan, double x = 0);

// These read the inputs or operations that they name.
v1::Operation pass_through(const std::string& cloud, const std::string& field, double min);
// Drops the ground, and then takes a voxel grid.
v1::Operation chain(const std::string& cloud, double leaf = 1);
v1::Operation registration(const std::string& source, const std::string& target);
v1::Operation inference(const std::string& cloud);

// The clouds are named "a", "b" and so on.
v1::Frame frame_of(const std::vector<v1::PointCloud>& clouds,
                   const std::vector<v1::Operation>& operations);

// The bits of a result, without its timing.
std::string answer_of(v1::FrameResult result);

}  // namespace pointserve::test
