#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/safetensors.hpp"
#include "pointserve/v1/model.pb.h"

// Well-known networks, built as model folders.
namespace pointserve::cli {

struct ModelFolder {
  v1::Model model;
  std::map<std::string, safetensors::Tensor> weights;
};

std::vector<std::string> preset_names();

// From an OpenPCDet state dict in spconv 1.x's or 2.x's layout. Other modules' tensors are ignored.
ModelFolder import_preset(const std::string& preset, const std::filesystem::path& state_dict);

// Untrained, for tests and timing. On a lidar scan its activations stay near 1.
ModelFolder random_preset(const std::string& preset, uint64_t seed = 0);

// What whoever imports a preset's weights must be told.
std::string assumed_voxelization(const v1::Model& model);

// Writes the whole folder or nothing. It must be new or empty; its parents are made.
void write_model(const std::filesystem::path& folder, const ModelFolder& contents);

}  // namespace pointserve::cli
