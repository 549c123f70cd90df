#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pointserve/v1/frame.pb.h"

// Small valid requests that between them reach every operation, step and method of registration.
namespace pointserve::test {

inline constexpr char kSeedModel[] = "tiny";
inline constexpr char kSeedMap[] = "room";

// Writes the two into `folder`/models and `folder`/maps.
void write_seed_files(const std::filesystem::path& folder);

// Each succeeds if they run in order. `handle` is that of seed_cloud().
std::vector<v1::Frame> seed_frames(const std::string& handle);
v1::PointCloud seed_cloud();

// The names of what those frames and files define.
std::vector<std::string> seed_words();

// Cuts or repeats the bytes of each cloud, image and tensor to agree with its sizes, if those are
// small. A request then gets past the first checks.
void fit_buffers(google::protobuf::Message& request);

}  // namespace pointserve::test
