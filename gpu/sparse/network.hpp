#pragma once

#include "gpu/runtime/device.hpp"
#include "gpu/sparse/convolution.hpp"
#include "gpu/sparse/network_spec.hpp"

namespace pointserve::gpu {

// A checked network with its weights on the device, and the plan of what its layers share.
// Immutable, so all lanes use one.
class Network {
 public:
  // A set of sites: the input's, or what a strided window makes of another level's.
  struct Level {
    Index3 grid;
    uint32_t parent;
    Window window;
  };

  // Which sites of one level feed which of another, or of the same.
  struct Map {
    uint32_t from;
    uint32_t to;
    Window window;

    bool operator==(const Map&) const = default;
  };

  // Tensor 0 is the input, and tensor i + 1 the output of layer i.
  struct Tensor {
    uint32_t level;
    uint32_t channels;
    uint32_t buffer;  // Tensors that are never alive together share one.
  };

  struct Layer {
    std::string name;
    uint32_t input;
    uint32_t map;
    ConvolutionWeights weights;
  };

  struct Output {
    std::string name;
    uint32_t tensor;
  };

  // Throws InvalidArgument, which names the layer at fault.
  Network(Device& device, const NetworkSpec& spec);

  const std::optional<Voxelization>& voxelization() const { return voxelization_; }
  const std::vector<Level>& levels() const { return levels_; }
  const std::vector<Map>& maps() const { return maps_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  uint32_t buffers() const { return buffers_; }
  // The device has tensor cores, and every weight is within fp16's range.
  bool runs_in_fp16() const { return runs_in_fp16_; }

 private:
  void add_layer(Device& device, const ConvolutionSpec& spec);
  uint32_t map_for(uint32_t level, const Window& window);
  uint32_t tensor_named(const std::string& name) const;
  void assign_buffers();

  std::optional<Voxelization> voxelization_;
  std::vector<Level> levels_;
  std::vector<Map> maps_;
  std::vector<Tensor> tensors_;
  std::vector<Layer> layers_;
  std::vector<Output> outputs_;
  uint32_t buffers_ = 0;
  bool runs_in_fp16_ = false;
};

}  // namespace pointserve::gpu
