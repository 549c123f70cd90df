#include "gpu/sparse/inference.hpp"

#include "client/io/npy.hpp"
#include "tests/gpu/engine_test.hpp"
#include "tests/gpu/sparse/reference.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using reference::Coordinate;
using testing::ElementsAre;

constexpr Window kSubmanifold{true, {3, 3, 3}};
constexpr Window kDown{false, {3, 3, 3}, {2, 2, 2}, {1, 1, 1}};
constexpr Window kDownUnpaddedZ{false, {3, 3, 3}, {2, 2, 2}, {1, 1, 0}};
constexpr Window kOut{false, {1, 1, 3}, {1, 1, 2}};

struct SiteRows {
  std::vector<Coordinate> coords;
  std::vector<float> features;
};

struct Answer : SiteRows {
  InferenceReport report;
};

class InferenceTest : public EngineTest {
 protected:
  NetworkSpec network(Index3 grid, uint32_t channels,
                      const std::vector<std::pair<Window, uint32_t>>& layers) {
    NetworkSpec spec{grid, channels};
    for (const auto& [window, out] : layers) {
      spec.layers.push_back(
          reference::random_layer(random_, window, std::exchange(channels, out), out));
    }
    spec.outputs = {{"out", spec.layers.back().name}};
    return spec;
  }

  NetworkSpec second_kitti() {
    const Window& s = kSubmanifold;
    NetworkSpec spec = network({1408, 1600, 41}, 4,
                               {{s, 16},
                                {s, 16},
                                {kDown, 32},
                                {s, 32},
                                {s, 32},
                                {kDown, 64},
                                {s, 64},
                                {s, 64},
                                {kDownUnpaddedZ, 64},
                                {s, 64},
                                {s, 64},
                                {kOut, 128}});
    spec.voxelization = {{0, -40, -3},
                         {70.4, 40, 1},
                         {0.05, 0.05, 0.1},
                         5,
                         {{"x"}, {"y"}, {"z"}, {"intensity", 0.5}}};
    return spec;
  }

  reference::Tensor random_tensor(const NetworkSpec& spec, size_t draws, int batches = 1) {
    const auto below = [this](int32_t limit) { return static_cast<int32_t>(random_() % limit); };
    reference::Tensor tensor;
    for (size_t i = 0; i < draws; ++i) {
      std::vector<double> values(spec.input_channels);
      for (double& value : values) value = std::normal_distribution<float>()(random_);
      tensor[{below(batches), below(spec.grid.z), below(spec.grid.y), below(spec.grid.x)}] = values;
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

  Inference::Input input(const HostCloud& cloud, const NetworkSpec& /*spec*/) {
    return upload(cloud);
  }
  Inference::Input input(const SiteRows& rows, const NetworkSpec& spec) {
    return upload_voxels(executor(), stage(rows.coords), stage(rows.features), ScalarType::kFloat32,
                         spec.input_channels);
  }

  template <class Input>
  Answer infer(const NetworkSpec& spec, const Input& given,
               Precision precision = Precision::kFp16) {
    const Network net(device(), spec);
    return twice(
        [&] {
          Inference inference(executor(), net, input(given, spec), precision);
          do executor().finish();
          while (inference.rerun_if_needed(executor()));
          const InferenceOutput& out = inference.outputs()[0];
          return Answer{{download(reinterpret_cast<const Coordinate*>(out.coords), out.sites),
                         download(out.features, out.sites, out.channels)},
                        inference.report(executor())};
        },
        &Answer::features);
  }

  static void expect_equal(const Answer& answer, const reference::Tensor& expected) {
    ASSERT_EQ(answer.coords.size(), expected.size());
    double error = 0;
    double size = 0;
    const float* feature = answer.features.data();
    for (const Coordinate& at : answer.coords) {
      ASSERT_TRUE(expected.contains(at));
      for (const double value : expected.at(at)) {
        error += std::pow(*feature++ - value, 2);
        size += value * value;
      }
    }
    EXPECT_TRUE(expected.empty() || size > 0);
    const double tolerance = answer.report.precision == Precision::kFp16 ? 5e-3 : 1e-5;
    EXPECT_LE(std::sqrt(error), tolerance * std::sqrt(size));
  }

  Answer expect_reference(const NetworkSpec& spec, const reference::Tensor& tensor,
                          Precision precision = Precision::kFp16) {
    Answer answer = infer(spec, shuffled(tensor), precision);
    expect_equal(answer, reference::run(spec, tensor));
    return answer;
  }

  std::mt19937 random_{1};
};
INSTANTIATE_ON_EVERY_EXECUTOR(InferenceTest);

TEST_P(InferenceTest, SecondKittiHasSpconvsSites) {
  SKIP_WITHOUT_DATA();
  const InferenceReport report =
      infer(second_kitti(), sample_cloud("scans/kitti_00_000000.bin")).report;
  EXPECT_EQ(report.voxels, 41969);
  EXPECT_THAT(report.sites, ElementsAre(41969, 41969, 47077, 47077, 47077, 23500, 23500, 23500,
                                        8934, 8934, 8934, 6735));
}

TEST_P(InferenceTest, NuscenesVoxelsHaveSpconvsSites) {
  SKIP_WITHOUT_DATA();
  const std::string coords =
      io::read_npy(test::data_path("voxels/nuscenes_18k.coords.npy")).buffer().data();
  SiteRows rows{std::vector<Coordinate>(coords.size() / sizeof(Coordinate))};
  memcpy(rows.coords.data(), coords.data(), coords.size());
  rows.features.resize(rows.coords.size());
  const NetworkSpec spec =
      network({1440, 1440, 41}, 1, {{kDown, 1}, {kDown, 1}, {kDownUnpaddedZ, 1}, {kOut, 1}});
  EXPECT_THAT(infer(spec, rows).report.sites, ElementsAre(27774, 18711, 10476, 8815));
}

TEST_P(InferenceTest, AWholeNetworkOnAScanMatchesTheReference) {
  const HostCloud scan =
      run(street_scan(), {PassThrough{"x", -1, 7}, PassThrough{"y", 0, 9}}).cloud;
  const NetworkSpec spec = second_kitti();
  const reference::Tensor expected =
      reference::run(spec, reference::voxelize(scan, *spec.voxelization));
  ASSERT_GT(expected.size(), 100);
  for (const Precision precision : {Precision::kFp16, Precision::kFp32}) {
    const Answer answer = infer(spec, scan, precision);
    expect_equal(answer, expected);
    EXPECT_TRUE(std::ranges::is_sorted(answer.coords));
    EXPECT_EQ(answer.report.precision, device().is_cuda() ? precision : Precision::kFp32);
  }
}

TEST_P(InferenceTest, RandomWindowsAndChannelsMatchTheReference) {
  const auto each = [&](std::vector<int32_t> choices) {
    const auto pick = [&] { return choices[random_() % choices.size()]; };
    return Index3{pick(), pick(), pick()};
  };
  for (int round = 0; round < 24; ++round) {
    const Window window =
        round % 2 == 0
            ? Window{true, each({1, 3, 5}), each({1}), {}, each({1, 1, 2})}
            : Window{false, each({1, 2, 3, 4}), each({1, 2, 3}), each({0, 1, 2}), each({1, 1, 2})};
    const Index3 channels = each({1, 5, 16, 17, 32, 64, 70, 128});
    NetworkSpec spec = network({13, 11, 9}, channels.x, {{window, channels.y}});
    spec.layers[0].relu = round % 3 == 0 && channels.y > 1;
    SCOPED_TRACE(round);
    expect_reference(spec, random_tensor(spec, 1 + random_() % 400, 1 + round % 3),
                     round % 6 == 5 ? Precision::kFp32 : Precision::kFp16);
  }
}

TEST_P(InferenceTest, SubmanifoldOutputKeepsTheInputsOrder) {
  const NetworkSpec spec = network({9, 9, 9}, 3, {{kSubmanifold, 8}});
  const SiteRows rows = shuffled(random_tensor(spec, 200));
  EXPECT_EQ(infer(spec, rows).coords, rows.coords);
}

TEST_P(InferenceTest, NoVoxelsGiveAnEmptyResult) {
  EXPECT_TRUE(infer(second_kitti(), SiteRows{}).coords.empty());
  const Layout layout = driver_layouts()[0];
  EXPECT_TRUE(infer(second_kitti(), HostCloud{layout}).coords.empty());
  EXPECT_TRUE(infer(second_kitti(), cloud_of({{-5, 0, 0}, {NAN, 0, 0}}, layout)).coords.empty());
}

TEST_P(InferenceTest, IsolatedVoxelsInAHugeGridAreNeverTruncated) {
  const NetworkSpec spec = network({40000, 40000, 400}, 1, {{kDown, 2}});
  SiteRows rows;
  for (int i = 0; i < 20000; ++i) rows.coords.push_back({0, 1 + i % 99 * 4, 39001, 1 + i / 99 * 4});
  rows.features.assign(rows.coords.size(), 1);
  EXPECT_EQ(infer(spec, rows).coords.size(), 8 * rows.coords.size());
  expect_reference(spec, random_tensor(spec, 500, 2));
}

TEST_P(InferenceTest, ValuesBeyondFp16AreComputedAgain) {
  NetworkSpec spec = network({6, 6, 6}, 4, {{kSubmanifold, 16}, {kSubmanifold, 16}});
  for (float& weight : spec.layers[0].batch_norm->weight) weight *= 1e6F;
  const InferenceReport report = expect_reference(spec, random_tensor(spec, 100)).report;
  EXPECT_EQ(report.precision, Precision::kFp32);
  EXPECT_EQ(report.fp16_overflow, device().is_cuda());
}

TEST_P(InferenceTest, NamesTheRowOfABadCoordinate) {
  const NetworkSpec spec = network({9, 8, 7}, 1, {{kDown, 4}});
  const auto with_third = [&](Coordinate third) {
    infer(spec, SiteRows{{{0, 1, 2, 3}, {0, 0, 0, 0}, third}, {1, 2, 3}});
  };
  EXPECT_REFUSED(with_third({0, 1, 2, 3}), "row 2 of coords is a duplicate");
  EXPECT_REFUSED(with_third({0, 7, 0, 0}), "row 2 of coords is outside");
  EXPECT_REFUSED(with_third({0, 0, 0, -1}), "row 2 of coords is outside");
  EXPECT_REFUSED(with_third({-1, 0, 0, 0}), "row 2 of coords is outside");
  EXPECT_REFUSED(infer(spec, SiteRows{{{0, 1, 2, 3}}, {1, 2}}), "for one N");
}

TEST_P(InferenceTest, RefusesACloudWithoutTheModelsFields) {
  EXPECT_REFUSED(infer(second_kitti(), cloud_of({{1, 1, 0}})), "no field 'intensity'");
}

TEST_P(InferenceTest, NamesTheLayerOfABadNetwork) {
  NetworkSpec spec = network({9, 9, 9}, 3, {{kSubmanifold, 8}, {kDown, 8}});
  spec.layers[1].name = "second";
  const auto with = [&](auto change) {
    NetworkSpec changed = spec;
    change(changed.layers[1]);
    Network(device(), changed);
  };
  EXPECT_REFUSED(with([](auto& layer) { layer.in_channels = 4; }),
                 "layer 'second': weight takes 4");
  EXPECT_REFUSED(with([](auto& layer) { layer.weight[5] = NAN; }), "not finite");
  EXPECT_REFUSED(with([](auto& layer) { layer.window.submanifold = true; }), "a stride of 1");
  EXPECT_REFUSED(with([](auto& layer) { layer.input = "none"; }),
                 "no earlier layer is named 'none'");
}

}  // namespace
}  // namespace pointserve::gpu
