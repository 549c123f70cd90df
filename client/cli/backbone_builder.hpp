#pragma once

#include <array>
#include <functional>
#include <optional>

#include "client/cli/presets.hpp"

namespace pointserve::cli {

using Zyx = std::array<uint32_t, 3>;

// A tensor that the network needs, and the range of values that would suit it untrained.
struct Wanted {
  std::string name;
  safetensors::Shape shape;
  double low;
  double high;
};

using Supply = std::function<safetensors::Tensor(const Wanted&)>;

// Appends layers, whose tensors have the names of OpenPCDet's modules.
class BackboneBuilder {
 public:
  // A convolution, BatchNorm and ReLU.
  struct Block {
    std::string name;
    uint64_t channels;
    double usual_taps;  // how many of the kernel's taps meet a site, in a lidar scan
    safetensors::Shape kernel{3, 3, 3};
    std::optional<Zyx> stride;  // none for a submanifold layer
    Zyx padding{};
    bool bias = false;
    double epsilon = 1e-3;
  };

  explicit BackboneBuilder(Supply supply) : supply_(std::move(supply)) {}

  // `input` is the Model's fields that describe it, as text; `scale` is its root mean square.
  void begin(const std::string& description, const char* input, double scale);

  // Modules 0 and 1 of a Sequential.
  void add(const Block& block) { add(block, block.name + ".0", block.name + ".1"); }
  void add_down(const std::string& name, uint64_t channels, double taps, uint32_t padding_z = 1);
  // Two SparseBasicBlocks, numbered from `first`. Returns the name of the last layer.
  std::string add_residual_blocks(const std::string& stage, int first, double taps);
  v1::Layer& add_layer(const std::string& name);

  ModelFolder finish(const std::string& provenance);

 private:
  const std::string& last() const { return folder_.model.layers().rbegin()->name(); }
  std::string want(const std::string& name, const safetensors::Shape& shape, double low,
                   double high);
  v1::Convolution& add(const Block& block, const std::string& module, const std::string& norm);

  Supply supply_;
  ModelFolder folder_;
  uint64_t channels_ = 0;
  double scale_ = 1;  // of the next layer's input
};

}  // namespace pointserve::cli
