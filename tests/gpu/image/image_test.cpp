#include "tests/gpu/image/image_test.hpp"

#include "common/io/image_file.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

template <class T>
std::string bits_of(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

}  // namespace

HostImage HostImage::painted(uint32_t width, uint32_t height,
                             const std::function<int(uint32_t, uint32_t)>& pixel) {
  HostImage image{{width, height}};
  for (uint32_t i = 0; i < width * height; ++i) image.bytes.push_back(pixel(i % width, i / width));
  return image;
}

HostImage HostImage::scene(uint32_t width, uint32_t height, uint32_t seed) {
  std::mt19937 random(seed);
  HostImage image{{width, height}, std::vector<uint8_t>(width * height, 120)};
  for (uint32_t rectangle = 0; rectangle <= width * height / 200; ++rectangle) {
    const uint32_t left = random() % width;
    const uint32_t top = random() % height;
    const uint32_t columns = std::min<uint32_t>(random() % 40, width - left);
    const uint32_t bottom = std::min<uint32_t>(top + random() % 40, height);
    const uint8_t shade = random() % 248;
    for (uint32_t y = top; y < bottom; ++y) {
      std::fill_n(&image.bytes[y * width + left], columns, shade);
    }
  }
  for (uint8_t& pixel : image.bytes) pixel += random() % 9;
  return image;
}

HostImage HostImage::graffiti(const std::string& name) {
  const v1::Image file = io::read_image(test::data_path("images/graffiti/" + name));
  const std::string& data = file.buffer().data();
  return {{file.width(), file.height(), static_cast<PixelFormat>(file.encoding())},
          {data.begin(), data.end()}};
}

std::string OrbResult::bits() const {
  return bits_of(keypoints) + bits_of(descriptors);
}

// Few bits vary, so that ties are common, and the extremes of distance occur.
std::vector<Descriptor> random_descriptors(size_t count, std::mt19937& random) {
  std::vector<Descriptor> descriptors(count);
  for (Descriptor& descriptor : descriptors) {
    const uint64_t base = random() % 2 == 0 ? 0 : ~uint64_t{0};
    for (uint64_t& word : descriptor.words) {
      const uint64_t flips = random() % 16;
      word = base ^ flips << random() % 2 * 60;
    }
  }
  return descriptors;
}

Image ImageTest::upload(const HostImage& image) {
  return upload_image(executor(), image.shape, stage(image.bytes));
}

FeatureInput ImageTest::upload(const HostImage& image, const HostImage* mask) {
  return {upload(image), mask != nullptr ? std::optional(upload(*mask)) : std::nullopt};
}

std::vector<FastRow> ImageTest::fast(const HostImage& image, const FastOptions& options,
                                     const HostImage* mask) {
  return twice(
      [&] {
        const auto [items, count] = detect_fast(executor(), upload(image, mask), options);
        return download(reinterpret_cast<const FastRow*>(items), count);
      },
      std::identity());
}

OrbResult ImageTest::orb(const HostImage& image, const OrbOptions& options, const HostImage* mask) {
  const OrbPattern pattern(device());
  return twice(
      [&] {
        OrbFeatures features(executor(), pattern, upload(image, mask), options);
        executor().finish();
        const bool reran = features.rerun_if_needed(executor());
        return OrbResult{download(features.keypoints().items, features.keypoints().count),
                         download(features.descriptors().items, features.descriptors().count),
                         reran};
      },
      &OrbResult::bits);
}

std::vector<Match> ImageTest::matches(const std::vector<Descriptor>& query,
                                      const std::vector<Descriptor>& train,
                                      const MatchOptions& options) {
  return twice(
      [&] {
        const Matches found = match(executor(), {upload(query), Count(query.size())},
                                    {upload(train), Count(train.size())}, options);
        return download(found.items, found.count);
      },
      std::identity());
}

}  // namespace pointserve::gpu
