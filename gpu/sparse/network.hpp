#pragma once

#include "gpu/sparse/voxels.hpp"
#include "gpu/sparse/weights.hpp"

namespace pointserve::gpu {

// A checked network with its weights on the device, and the plan of what its layers share.
// Immutable, so all lanes use one.
class Network {
 public:
  struct Source {
    uint32_t level;
    Window window;

    bool operator==(const Source&) const = default;
  };

  // A set of sites: the input's, or those that its sources reach.
  struct Level {
    Grid grid;
    std::vector<Source> sources;
    // One input voxel makes at most this many boxes of sites, each at most this large.
    double boxes = 1;
    Vec3d box{1, 1, 1};

    double most_sites_per_voxel() const { return boxes * box.x * box.y * box.z; }
  };

  // Which sites of one level feed which of another, or of the same.
  struct Map {
    Source from;
    uint32_t to;

    bool operator==(const Map&) const = default;
  };

  // Tensor 0 is the input, and tensor i + 1 the output of layer i.
  struct Tensor {
    uint32_t level;
    uint32_t channels;
    uint32_t buffer = 0;  // Tensors that are never alive together share one.
  };

  struct Input {
    uint32_t tensor;
    uint32_t map = kNoIndex;
  };

  struct Layer {
    enum class Kind { kConvolution, kPooling, kConcatenation };

    Kind kind;
    std::vector<Input> inputs;
    Pool pool = Pool::kSum;
    std::string name;
    uint32_t residual = kNoIndex;
    float negative_slope = 1;
    Weights weights;
  };

  struct Output {
    std::string name;
    uint32_t tensor;
    bool dense;
  };

  // Throws InvalidArgument, which names the layer at fault.
  Network(Device& device, const NetworkSpec& spec);

  const std::optional<Voxelization>& voxelization() const { return voxelization_; }
  bool has_grid() const { return has_grid_; }
  InputSpace input_space() const;
  const std::vector<Level>& levels() const { return levels_; }
  const std::vector<Map>& maps() const { return maps_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }
  const std::vector<Layer>& layers() const { return layers_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  uint32_t buffers() const { return buffers_; }
  // The device has tensor cores, and every weight is within fp16's range.
  bool runs_in_fp16() const { return runs_in_fp16_; }

 private:
  void add_layer(Device& device, const LayerSpec& spec);
  void add_output(const OutputSpec& spec);

  // Each adds the layer's tensor, and any level and maps that are new.
  Layer plan(const ConvolutionSpec& spec, uint32_t input);
  Layer plan(const PoolingSpec& spec, uint32_t input);
  Layer plan(const ElementwiseSpec& spec, uint32_t input);
  Layer plan(const ConcatenationSpec& spec, uint32_t input);
  Layer plan(const DropZSpec& spec, uint32_t input);

  uint32_t map_through(uint32_t level, Window window, std::optional<Index3> grid = {});
  uint32_t inverse_map(uint32_t level, const ConvolutionSpec& spec);
  uint32_t level_for(Grid grid, const std::vector<Source>& sources);
  uint32_t map_for(const Map& map);
  uint32_t tensor_named(const std::string& name) const;
  uint32_t tensor_at_level(const std::string& name, uint32_t level) const;
  void require_channels(const std::string& name, uint32_t channels) const;
  void assign_buffers();

  std::optional<Voxelization> voxelization_;
  bool has_grid_;
  std::vector<Level> levels_;
  std::vector<Map> maps_;
  std::vector<Tensor> tensors_;
  std::vector<Layer> layers_;
  std::vector<Output> outputs_;
  uint32_t buffers_ = 0;
  bool runs_in_fp16_;
};

}  // namespace pointserve::gpu
