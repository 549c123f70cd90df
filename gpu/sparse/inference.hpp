#pragma once

#include <variant>

#include "gpu/runtime/tracks.hpp"
#include "gpu/sparse/features.hpp"
#include "gpu/sparse/network.hpp"
#include "gpu/sparse/voxelize.hpp"

namespace pointserve::gpu {

// Sparse, with a row for each site, or dense, with a row for each batch.
struct InferenceOutput {
  std::string name;
  Count rows;
  uint32_t channels;
  const Site* coords;  // Null if dense.
  const float* features;
  Grid grid;

  bool dense() const { return coords == nullptr; }
  size_t row_values() const { return dense() ? channels * grid.cells() : channels; }
};

struct InferenceReport {
  uint32_t voxels;
  uint32_t dropped_voxels;
  // For each of the network's layers.
  std::vector<uint32_t> sites;
  std::vector<uint64_t> pairs;
  Precision precision;
  bool fp16_overflow;
};

struct InferenceOptions {
  Precision precision = Precision::kFp16;
  bool dense = false;  // Even the outputs that the network leaves sparse.
};

// One run of a network, which must outlive it:
//
//   Inference inference(executor, network, input, options);
//   do {
//     copy_out() the outputs(), and executor.finish();
//   } while (inference.rerun_if_needed(executor));
class Inference {
 public:
  using Input = std::variant<Sweeps, VoxelTensors>;

  Inference(Executor& executor, const Network& network, Input input, InferenceOptions options = {});

  const std::vector<InferenceOutput>& outputs() const { return outputs_; }

  // After finish(). If sites outgrew their buffers or values outgrew fp16, issues the network again
  // with new outputs and returns true. Throws InvalidArgument for a bad coordinate, naming its row.
  bool rerun_if_needed(Executor& executor);

  InferenceReport report(const Executor& executor) const;

 private:
  void issue(Executor& executor);
  Voxels voxels_of_input(Executor& executor) const;
  // Returns, for each map, when it is ready.
  std::vector<Tracks::Mark> issue_maps(Executor& executor, Tracks& tracks);
  size_t site_capacity(const Network::Level& level) const;
  std::vector<Features> allocate_tensors(Executor& executor) const;
  void issue_layer(Executor& executor, size_t index, const std::vector<Features>& tensors) const;
  InferenceOutput issue_output(Executor& executor, const Network::Output& output,
                               const Features& features) const;

  const Network* network_;
  Input input_;
  InferenceOptions options_;
  bool fp16_overflow_ = false;
  size_t least_capacity_;

  Voxels voxels_{};
  std::vector<Sites> levels_;
  std::vector<NeighborMap> maps_;
  std::vector<InferenceOutput> outputs_;
  uint32_t* wanted_sites_ = nullptr;
  uint32_t* overflow_ = nullptr;
};

}  // namespace pointserve::gpu
