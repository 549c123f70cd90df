#pragma once

#include <filesystem>
#include <fstream>

#include "common/safetensors.hpp"

namespace pointserve::server {

// One strided layer that gives twice the sum of each pair of voxels along x.
struct DoublingModel {
  std::string text = R"(
    format_version: 1
    grid { z: 1 y: 2 x: 1024 }
    input_channels: 1
    layers {
      name: "pairs"
      convolution { kind: CONVOLUTION_KIND_STRIDED weight: "w" bias: "b" stride { x: 2 } }
    }
    outputs { name: "out" layer: "pairs" })";
  std::map<std::string, safetensors::Tensor> tensors{{"w", {{1, 1, 1, 2, 1}, {2, 2}}},
                                                     {"b", {{1}, {0}}}};

  void write(const std::filesystem::path& folder) const {
    std::filesystem::create_directories(folder);
    std::ofstream(folder / "model.txtpb") << text;
    std::ofstream(folder / "weights.safetensors") << safetensors::serialize(tensors);
  }
};

}  // namespace pointserve::server
