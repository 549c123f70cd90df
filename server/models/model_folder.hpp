#pragma once

#include <filesystem>

#include "gpu/sparse/network_spec.hpp"

namespace pointserve::server {

struct ModelFolder {
  std::string description;
  gpu::NetworkSpec network;
};

bool is_model_folder(const std::filesystem::path& folder);

// Reads model.txtpb and weights.safetensors. Errors name the layer and the tensor.
ModelFolder read_model_folder(const std::filesystem::path& folder);

}  // namespace pointserve::server
