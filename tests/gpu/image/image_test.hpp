#pragma once

#include "gpu/image/features.hpp"
#include "gpu/image/match.hpp"
#include "tests/gpu/engine_test.hpp"

namespace pointserve::gpu {

struct HostImage {
  ImageShape shape;
  std::vector<uint8_t> bytes;

  // Grey and packed, with `pixel(x, y)` everywhere.
  static HostImage painted(uint32_t width, uint32_t height,
                           const std::function<int(uint32_t, uint32_t)>& pixel);
  // Overlapping rectangles with a little noise: corners of every strength, at every scale.
  static HostImage scene(uint32_t width, uint32_t height, uint32_t seed);
  // From the sample data's graffiti folder.
  static HostImage graffiti(const std::string& name);

  // For a grey, packed image.
  int at(uint32_t x, uint32_t y) const { return bytes[y * shape.width + x]; }
};

// x, y and score.
using FastRow = std::array<float, 3>;

struct OrbResult {
  std::vector<OrbKeypoint> keypoints;
  std::vector<Descriptor> descriptors;
  bool reran = false;

  std::string bits() const;
};

std::vector<Descriptor> random_descriptors(size_t count, std::mt19937& random);

// Each call runs its request twice, and expects the same bits.
class ImageTest : public EngineTest {
 protected:
  using EngineTest::upload;
  Image upload(const HostImage& image);

  std::vector<FastRow> fast(const HostImage& image, const FastOptions& options,
                            const HostImage* mask = nullptr);
  OrbResult orb(const HostImage& image, const OrbOptions& options, const HostImage* mask = nullptr);
  std::vector<Match> matches(const std::vector<Descriptor>& query,
                             const std::vector<Descriptor>& train, const MatchOptions& options);

 private:
  FeatureInput upload(const HostImage& image, const HostImage* mask);
};

}  // namespace pointserve::gpu
