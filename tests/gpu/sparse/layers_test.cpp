#include <fstream>
#include <sstream>

#include "gpu/filters/point_steps.hpp"
#include "tests/gpu/sparse/fixture.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using namespace networks;

class SparseLayers : public SparseTest {
 protected:
  Index3 each_of(const std::vector<int32_t>& choices) {
    const auto pick = [&] { return choices[random_() % choices.size()]; };
    return {pick(), pick(), pick()};
  }

  Window random_window(Reach reach) {
    if (reach == Reach::kSubmanifold) {
      return {reach, each_of({1, 3, 5}), {1, 1, 1}, {}, each_of({1, 1, 2})};
    }
    return {reach, each_of({1, 2, 3, 4}), each_of({1, 2, 3}), each_of({0, 1, 2}),
            each_of({1, 1, 2})};
  }

  // On seeded shapes, a quarter of them without a grid. `build` is given some channel counts.
  void for_random_shapes(const std::function<void(Builder&, Index3)>& build) {
    for (int round = 0; round < 12; ++round) {
      SCOPED_TRACE(round);
      const Index3 channels = each_of({2, 5, 16, 17, 32, 64, 70, 128});
      Builder net(round % 4 == 3 ? std::nullopt : std::optional(Index3{13, 11, 9}), channels.x);
      build(net, channels);
      const NetworkSpec spec = net.finish();
      expect_reference(spec, random_tensor(spec, 1 + random_() % 300, 1 + round % 3));
    }
  }
};
INSTANTIATE_ON_EVERY_EXECUTOR(SparseLayers);

TEST_P(SparseLayers, Convolutions) {
  for (const Reach reach : {Reach::kSubmanifold, Reach::kStrided, Reach::kTransposed}) {
    for_random_shapes([&](Builder& net, Index3 channels) {
      net.convolve(random_window(reach), channels.y).negative_slope = random_() % 3 * 0.5F;
    });
  }
}

TEST_P(SparseLayers, InverseConvolutions) {
  for_random_shapes([&](Builder& net, Index3 channels) {
    const Window down = random_window(Reach::kStrided);
    random_() % 2 == 0 ? net.convolve(down, channels.y) : net.add(PoolingSpec{down});
    LayerSpec& up = net.convolve({Reach::kInverse, down.kernel}, channels.x);
    std::get<ConvolutionSpec>(up.kind).inverse_of = "0";
    up.residual = kInputName;
  });
}

TEST_P(SparseLayers, Pooling) {
  for (const Pool pool : {Pool::kMax, Pool::kAverage}) {
    for_random_shapes([&](Builder& net, Index3 /*channels*/) {
      net.add(
          PoolingSpec{random_window(random_() % 3 ? Reach::kStrided : Reach::kSubmanifold), pool});
    });
  }
}

TEST_P(SparseLayers, LinearAdditionAndConcatenation) {
  for_random_shapes([&](Builder& net, Index3 channels) {
    net.convolve({}, channels.x);
    LayerSpec& sum = net.add(ElementwiseSpec{});
    sum.residual = kInputName;
    sum.negative_slope = 0.1F;
    net.convolve(kSubmanifold, channels.y);
    net.add(ConcatenationSpec{{kInputName, "1"}}, channels.y + 2 * channels.x);
    net.convolve({}, channels.z).negative_slope = 1;
  });
}

TEST_P(SparseLayers, ATransposedLayerFillsTheGridThatItIsGiven) {
  NetworkSpec spec =
      chain(Index3{7, 6, 1}, 3, {{{Reach::kTransposed, {3, 3, 1}, {2, 2, 1}, {1, 1, 0}}, 8}});
  std::get<ConvolutionSpec>(spec.layers[0].kind).output_grid = {14, 10, 1};
  expect_reference(spec, random_tensor(spec, 30, 2));
}

TEST_P(SparseLayers, ResidualPresets) {
  for (NetworkSpec spec : {centerpoint(), voxelnext()}) {
    spec.grid = {45, 38, 41};
    spec.outputs.push_back({"early", "9"});
    const Answer answer = expect_reference(spec, random_tensor(spec, 40, 2));
    EXPECT_TRUE(std::ranges::is_sorted(answer.outputs[0].coords));
    EXPECT_FALSE(answer.report.fp16_overflow);
  }
}

TEST_P(SparseLayers, DenseOutputHasZerosBetweenTheSites) {
  const NetworkSpec spec = chain(Index3{13, 9, 6}, 3, {{kDown, 20}});
  const SiteRows input = shuffled(random_tensor(spec, 25, 3));
  const SiteRows sparse = infer(spec, input).outputs[0];
  std::vector<float> expected(3 * 20 * 3 * 5 * 7);
  const float* feature = sparse.features.data();
  for (const auto& [b, z, y, x] : sparse.coords) {
    for (int c = 0; c < 20; ++c) expected[(((b * 20 + c) * 3 + z) * 5 + y) * 7 + x] = *feature++;
  }
  EXPECT_EQ(infer(spec, input, {.dense = true}).outputs[0].features, expected);
  EXPECT_REFUSED(infer(chain({}, 3, {{kDown, 20}}), input, {.dense = true}), "no grid");
}

// A tensor of the checkpoint, an uncompressed zip. In a member's header, the name follows the
// length of the extra field that comes between it and the bytes.
std::vector<float> reno_kernel(const std::string& name) {
  const auto contents = [](const char* file) {
    std::ostringstream text;
    text << std::ifstream(test::data_path(file), std::ios::binary).rdbuf();
    return text.str();
  };
  const std::string table = contents("models/reno_kitti.tensors.tsv");
  std::string member;
  std::string shape;
  double sum = 0;
  std::istringstream(table.substr(table.find(name) + name.size())) >> member >> shape >> sum;
  const std::string zip = contents("models/reno_kitti.pt");
  const size_t at = zip.find(member + "FB");
  uint16_t extra = 0;
  memcpy(&extra, &zip.at(at - 2), sizeof(extra));

  std::vector<float> weight(27 * 32 * 32);  // From [tap, in, out] to [out, tap, in].
  for (size_t i = 0; i < weight.size(); ++i) {
    float& value = weight[i % 32 * 27 * 32 + i / 32];
    memcpy(&value, &zip.at(at + member.size() + extra + 4 * i), sizeof(value));
    sum -= value;
  }
  EXPECT_NEAR(sum, 0, 1e-2) << name;
  return weight;
}

TEST_P(SparseLayers, RenosTrainedBlocks) {
  SKIP_WITHOUT_DATA();
  const HostCloud scan = run(sample_cloud("scans/kitti_00_000000.bin"),
                             {PassThrough{"x", -6, -3}, PassThrough{"y", -4, 4}})
                             .cloud;
  reference::Tensor input;
  for (const Vec3d point : scan.positions()) {
    const auto cell = [](double metres) {
      return static_cast<int32_t>(std::floor(metres / 0.064));
    };
    std::vector<double>& values = input[{0, cell(point.z), cell(point.y), cell(point.x)}];
    while (values.size() < 32) values.push_back(std::normal_distribution<float>()(random_));
  }
  ASSERT_GT(input.size(), 1000);
  for (const std::string block : {"prior_resnet.", "target_resnet."}) {
    Builder net({}, 32);
    for (const char* layer : {"0", "2.conv0", "2.conv1", "3.conv0", "3.conv1"}) {
      net.add(ConvolutionSpec{kSubmanifold, 32, 32, reno_kernel(block + layer + ".kernel")})
          .negative_slope = 0;
    }
    NetworkSpec spec = net.finish();
    spec.layers[2].residual = "0";
    spec.layers[4].residual = "2";
    expect_reference(spec, input);
  }
}

TEST_P(SparseLayers, NamesTheLayerOfABadNetwork) {
  NetworkSpec spec = chain(Index3{9, 9, 9}, 3, {{kSubmanifold, 8}, {kDown, 8}, {kSubmanifold, 4}});
  const auto with = [&](const std::function<void(LayerSpec&, ConvolutionSpec&)>& change) {
    NetworkSpec changed = spec;
    change(changed.layers[2], std::get<ConvolutionSpec>(changed.layers[2].kind));
    Network(device(), changed);
  };
  const auto inverse = [](const char* of, Index3 kernel) {
    return [=](auto& /*layer*/, auto& c) {
      c.window = {Reach::kInverse, kernel};
      c.inverse_of = of;
    };
  };
  EXPECT_REFUSED(with([](auto&, auto& c) { c.in_channels = 4; }), "layer '2': weight takes 4");
  EXPECT_REFUSED(with([](auto&, auto& c) { c.weight[5] = NAN; }), "not finite");
  EXPECT_REFUSED(with([](auto&, auto& c) { c.window.stride.x = 2; }), "a stride of 1");
  EXPECT_REFUSED(with([](auto& l, auto&) { l.input = "none"; }),
                 "no earlier layer is named 'none'");
  EXPECT_REFUSED(with([](auto& l, auto&) { l.residual = "0"; }), "'0' has other sites");
  EXPECT_REFUSED(with([](auto& l, auto&) { l.residual = "1"; }), "'1' has 8 channels, not 4");
  EXPECT_REFUSED(with([](auto& l, auto&) { l.kind = ConcatenationSpec{{"0"}}; }), "other sites");
  EXPECT_REFUSED(with([](auto& l, auto&) { l.name = kInputName; }), "a name of its own");
  EXPECT_REFUSED(with(inverse("0", {3, 3, 3})), "other sites");
  EXPECT_REFUSED(with(inverse("1", {2, 2, 2})), "its kernel is not the size");
}

}  // namespace
}  // namespace pointserve::gpu
