#pragma once

#include <algorithm>

#include "gpu/sparse/inference.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/gpu/sparse/networks.hpp"
#include "tests/gpu/sparse/reference.hpp"

namespace pointserve::gpu {

using reference::Coordinate;

struct SiteRows {
  std::vector<Coordinate> coords;  // None for a dense output.
  std::vector<float> features;

  bool operator==(const SiteRows&) const = default;
};

struct Answer {
  std::vector<SiteRows> outputs;
  InferenceReport report;
};

class SparseTest : public EngineTest {
 protected:
  // Within the network's grid, or else from -6 to 5.
  reference::Tensor random_tensor(const NetworkSpec& spec, size_t draws, int batches = 1) {
    const auto below = [this](int32_t limit) { return static_cast<int32_t>(random_() % limit); };
    const Index3 size = spec.grid.value_or(Index3{12, 12, 12});
    const int32_t low = spec.grid ? 0 : -6;
    reference::Tensor tensor;
    for (size_t i = 0; i < draws; ++i) {
      std::vector<double> values(spec.input_channels);
      for (double& value : values) value = std::normal_distribution<float>()(random_);
      tensor[{below(batches), low + below(size.z), low + below(size.y), low + below(size.x)}] =
          values;
    }
    return tensor;
  }

  SiteRows shuffled(const reference::Tensor& tensor) {
    SiteRows rows;
    for (const auto& [at, values] : tensor) rows.coords.push_back(at);
    std::ranges::shuffle(rows.coords, random_);
    for (const Coordinate& at : rows.coords) {
      rows.features.insert(rows.features.end(), tensor.at(at).begin(), tensor.at(at).end());
    }
    return rows;
  }

  // `input` uploads the input, once for each of two runs.
  Answer infer(const NetworkSpec& spec, const std::function<Inference::Input()>& input,
               InferenceOptions options = {}) {
    const Network network(device(), spec);
    return twice(
        [&] {
          Inference inference(executor(), network, input(), options);
          do executor().finish();
          while (inference.rerun_if_needed(executor()));
          Answer answer{{}, inference.report(executor())};
          for (const InferenceOutput& out : inference.outputs()) {
            SiteRows& rows = answer.outputs.emplace_back();
            rows.features = download(out.features, out.rows, out.row_values());
            if (out.dense()) continue;
            rows.coords = download(reinterpret_cast<const Coordinate*>(out.coords), out.rows);
          }
          return answer;
        },
        &Answer::outputs);
  }

  Answer infer(const NetworkSpec& spec, const HostCloud& cloud, InferenceOptions options = {}) {
    return infer(spec, [&] { return Sweeps{{upload(cloud)}}; }, options);
  }

  Answer infer(const NetworkSpec& spec, const SiteRows& rows, InferenceOptions options = {}) {
    const auto input = [&] {
      return upload_voxels(executor(), stage(rows.coords), stage(rows.features),
                           ScalarType::kFloat32, spec.input_channels);
    };
    return infer(spec, input, options);
  }

  static void expect_equal(const Answer& answer, const reference::Result& expected) {
    EXPECT_EQ(answer.report.sites, expected.sites);
    EXPECT_EQ(answer.report.pairs, expected.pairs);
    ASSERT_EQ(answer.outputs.size(), expected.outputs.size());
    for (size_t i = 0; i < answer.outputs.size(); ++i) {
      expect_equal(answer.outputs[i], expected.outputs[i],
                   answer.report.precision == Precision::kFp16 ? 5e-3 : 1e-5);
    }
  }

  static void expect_equal(const SiteRows& rows, reference::Tensor expected, double tolerance) {
    ASSERT_EQ(rows.coords.size(), expected.size());
    double error = 0;
    double size = 0;
    const float* feature = rows.features.data();
    for (const Coordinate& at : rows.coords) {
      const auto site = expected.extract(at);
      ASSERT_FALSE(site.empty());
      for (const double value : site.mapped()) {
        error += std::pow(*feature++ - value, 2);
        size += value * value;
      }
    }
    EXPECT_TRUE(rows.coords.empty() || size > 0);
    EXPECT_LE(std::sqrt(error), tolerance * std::sqrt(size));
  }

  // In both precisions. Returns the answer in the default one.
  Answer expect_reference(const NetworkSpec& spec, const reference::Tensor& tensor) {
    const reference::Result expected = reference::run(spec, tensor);
    if (device().is_cuda())
      expect_equal(infer(spec, shuffled(tensor), {Precision::kFp32}), expected);
    Answer answer = infer(spec, shuffled(tensor));
    expect_equal(answer, expected);
    return answer;
  }

  std::mt19937 random_{1};
};

}  // namespace pointserve::gpu
