#pragma once

#include <variant>

#include "gpu/cloud/cloud.hpp"
#include "gpu/sparse/network.hpp"
#include "gpu/sparse/voxels.hpp"

namespace pointserve::gpu {

struct InferenceOutput {
  std::string name;
  Count sites;
  uint32_t channels;
  const Site* coords;
  const float* features;
};

struct InferenceReport {
  uint32_t voxels;
  std::vector<uint32_t> sites;  // For each of the network's layers.
  Precision precision;
  bool fp16_overflow;
};

// One run of a network, which must outlive it:
//
//   Inference inference(executor, network, input, precision);
//   do { copy_out() the outputs(); executor.finish(); } while
//   (inference.rerun_if_needed(executor));
class Inference {
 public:
  using Input = std::variant<Cloud, VoxelTensors>;

  Inference(Executor& executor, const Network& network, Input input, Precision precision);

  const std::vector<InferenceOutput>& outputs() const { return outputs_; }

  // After finish(). If sites outgrew their buffers or values outgrew fp16, issues the network again
  // with new outputs and returns true. Throws InvalidArgument for a bad coordinate, naming its row.
  bool rerun_if_needed(Executor& executor);

  InferenceReport report(const Executor& executor) const;

 private:
  void issue(Executor& executor);
  Voxels voxels_of_input(Executor& executor) const;
  size_t site_capacity(const Sites& input, Grid grid) const;

  const Network* network_;
  Input input_;
  Precision precision_;
  bool fp16_overflow_ = false;
  uint32_t growth_ = 1;

  std::vector<Sites> levels_;
  std::vector<InferenceOutput> outputs_;
  const VoxelFaults* faults_ = nullptr;
  uint32_t* overflow_ = nullptr;
};

}  // namespace pointserve::gpu
