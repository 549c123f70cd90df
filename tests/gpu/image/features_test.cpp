#include <bit>
#include <fstream>
#include <map>
#include <numeric>

#include "tests/gpu/image/image_test.hpp"
#include "tests/gpu/image/read_table.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Features : public ImageTest {
 protected:
  uint64_t pixel_sum(const Image& image) {
    const auto bytes = download(image.pixels, Count(image.height), image.row_step);
    uint64_t sum = 0;
    for (size_t i = 0; i < bytes.size(); ++i)
      sum += i % image.row_step < image.width ? bytes[i] : 0;
    return sum;
  }
};
INSTANTIATE_ON_EVERY_EXECUTOR(Features);

// The largest threshold at which the pixel is a corner, or -1, straight from the definition.
int plain_score(const HostImage& image, uint32_t x, uint32_t y) {
  constexpr int kRing[16][2] = {{0, 3},  {1, 3},  {2, 2},  {3, 1},   {3, 0},   {3, -1},
                                {2, -2}, {1, -3}, {0, -3}, {-1, -3}, {-2, -2}, {-3, -1},
                                {-3, 0}, {-3, 1}, {-2, 2}, {-1, 3}};
  if (x < 3 || y < 3 || x + 3 >= image.shape.width || y + 3 >= image.shape.height) return -1;
  int score = -1;
  for (const int sign : {1, -1}) {
    for (int start = 0; start < 16; ++start) {
      int least = 255;
      for (int i = start; i < start + 9; ++i) {
        const int pixel = image.at(x + kRing[i % 16][0], y + kRing[i % 16][1]);
        least = std::min(least, sign * (pixel - image.at(x, y)));
      }
      score = std::max(score, least - 1);
    }
  }
  return score;
}

std::vector<FastRow> plain_fast(const HostImage& image, int threshold, bool suppress) {
  std::vector<FastRow> corners;
  for (uint32_t y = 0; y < image.shape.height; ++y) {
    for (uint32_t x = 0; x < image.shape.width; ++x) {
      const int score = plain_score(image, x, y);
      bool keep = score >= threshold;
      for (int i = 0; keep && suppress && i < 9; ++i) {
        const int rival = plain_score(image, x + i % 3 - 1, y + i / 3 - 1);
        keep = i == 4 || score > (rival >= threshold ? rival : 0);
      }
      if (keep) corners.push_back({float(x), float(y), float(score)});
    }
  }
  return corners;
}

HostImage dots(uint32_t width, uint32_t height) {
  return HostImage::painted(width, height,
                            [](int x, int y) { return x % 8 + y % 8 == 0 ? 200 : 0; });
}

TEST_P(Features, GreyAndPyramidHaveOpenCvsSums) {
  SKIP_WITHOUT_DATA();
  EXPECT_EQ(pixel_sum(to_grey(executor(), upload(HostImage::graffiti("graf3.png")))), 55736005);
  const Image grey = to_grey(executor(), upload(HostImage::graffiti("graf1.png")));
  std::vector<std::array<uint64_t, 3>> levels;
  for (const Level& level : build_pyramid(executor(), {grey}, {8, 1.2F, 2}).levels) {
    levels.push_back({level.grey.width, level.grey.height, pixel_sum(level.grey)});
  }
  const decltype(levels) expected = {
      {800, 640, 57881214}, {667, 533, 40190757}, {556, 444, 27906259}, {463, 370, 19365714},
      {386, 309, 13483566}, {322, 257, 9355099},  {268, 214, 6482909},  {223, 179, 4512251}};
  EXPECT_EQ(levels, expected);
}

TEST_P(Features, FastHasOpenCvsSums) {
  SKIP_WITHOUT_DATA();
  const HostImage image = HostImage::graffiti("graf1_grey.png");
  const auto sums = [&](uint32_t threshold, bool suppress) {
    std::array<uint64_t, 4> total = {};
    for (const FastRow& corner : fast(image, {threshold, suppress})) {
      ++total[0];
      for (int i = 0; i < 3; ++i) total[i + 1] += static_cast<uint64_t>(corner[i]);
    }
    return total;
  };
  EXPECT_THAT(sums(10, false), ElementsAre(27416, 10280494, 10481540, 675757));
  EXPECT_THAT(sums(10, true), ElementsAre(7244, 2754903, 2721697, 173401));
  EXPECT_THAT(sums(20, false), ElementsAre(11221, 4036934, 4406517, 461770));
  EXPECT_THAT(sums(20, true), ElementsAre(2548, 964064, 1014252, 112533));
  EXPECT_THAT(sums(40, false), ElementsAre(4184, 1422871, 1668287, 271012));
  EXPECT_THAT(sums(40, true), ElementsAre(996, 353375, 395365, 71154));
}

TEST_P(Features, OrbHasOpenCvsCountsAndMatchesTheGraffiti) {
  SKIP_WITHOUT_DATA();
  struct Known {
    uint32_t features;
    std::array<int, 8> per_level;
    int bits[2], matches[2], correct[2];
  };
  double homography[3][3] = {};
  std::ifstream file(test::data_path("images/graffiti/H1to3p.txt"));
  for (auto& row : homography) file >> row[0] >> row[1] >> row[2];
  for (const Known& known :
       {Known{
            1000, {217, 181, 151, 126, 105, 87, 73, 60}, {133550, 132723}, {353, 364}, {180, 188}},
        Known{2000,
              {434, 362, 302, 251, 209, 175, 145, 122},
              {267507, 266123},
              {703, 718},
              {332, 341}}}) {
    const OrbResult found[] = {
        orb(HostImage::graffiti("graf1.png"), {.max_features = known.features}),
        orb(HostImage::graffiti("graf3.png"), {.max_features = known.features})};
    for (int i = 0; i < 2; ++i) {
      std::array<int, 8> per_level = {};
      for (const OrbKeypoint& keypoint : found[i].keypoints) ++per_level.at(keypoint.level);
      EXPECT_EQ(per_level, known.per_level);
      int bits = 0;
      for (const Descriptor& descriptor : found[i].descriptors) {
        for (const uint64_t word : descriptor.words) bits += std::popcount(word);
      }
      EXPECT_EQ(bits, known.bits[i]);
      EXPECT_TRUE(std::ranges::is_sorted(found[i].keypoints, {}, [](const OrbKeypoint& keypoint) {
        return std::tuple(keypoint.level, keypoint.y, keypoint.x);
      }));
    }

    const std::vector<Match> pairs = matches(found[0].descriptors, found[1].descriptors, {});
    const auto correct = std::ranges::count_if(pairs, [&](const Match& pair) {
      const OrbKeypoint from = found[0].keypoints[pair.query];
      const OrbKeypoint to = found[1].keypoints[pair.train];
      const auto row = [&](int r) {
        return homography[r][0] * from.x + homography[r][1] * from.y + homography[r][2];
      };
      return std::hypot(row(0) / row(2) - to.x, row(1) / row(2) - to.y) <= 3;
    });
    EXPECT_EQ(std::clamp<int>(pairs.size(), known.matches[0], known.matches[1]), pairs.size());
    EXPECT_EQ(std::clamp<int>(correct, known.correct[0], known.correct[1]), correct);
  }
}

TEST_P(Features, FastFollowsItsDefinitionAtAnySize) {
  std::mt19937 random(1);
  for (const auto& [width, height] : {std::pair{1, 1},
                                      {6, 40},
                                      {7, 7},
                                      {21, 9},
                                      {22, 23},
                                      {70, 22},
                                      {71, 39},
                                      {135, 141},
                                      {700, 8}}) {
    const HostImage noise = HostImage::painted(width, height, [&](int, int) { return random(); });
    for (const HostImage& image : {noise, HostImage::scene(width, height, width)}) {
      for (const uint32_t threshold : {0, 1, 25, 255}) {
        EXPECT_EQ(fast(image, {threshold, false}), plain_fast(image, threshold, false));
        EXPECT_EQ(fast(image, {threshold, true}), plain_fast(image, threshold, true));
      }
    }
  }
}

TEST_P(Features, FastFindsEveryCornerOfALargeImage) {
  std::vector<FastRow> expected;
  for (int y = 8; y < 2160; y += 8) {
    for (int x = 8; x < 3840; x += 8) expected.push_back({float(x), float(y), 199});
  }
  EXPECT_TRUE(fast(dots(3840, 2160), {}) == expected);
}

TEST_P(Features, PaddedColourRowsGiveWhatPackedGreyOnesDo) {
  const HostImage grey = HostImage::scene(203, 151, 2);
  for (const auto& [format, channels] :
       {std::pair{PixelFormat::kMono8, 1U}, {PixelFormat::kRgb8, 3U}, {PixelFormat::kBgr8, 3U}}) {
    const uint32_t step = 203 * channels + 6;
    HostImage padded{{203, 151, format, step}, std::vector<uint8_t>(151 * step - 6, 255)};
    for (uint32_t i = 0; i < grey.bytes.size(); ++i) {
      std::fill_n(&padded.bytes[i / 203 * step + i % 203 * channels], channels, grey.bytes[i]);
    }
    EXPECT_EQ(fast(padded, {}), fast(grey, {}));
    EXPECT_TRUE(orb(padded, {}).bits() == orb(grey, {}).bits());
  }
}

TEST_P(Features, BlankAndTinyImagesHaveNoKeypoints) {
  const HostImage blank = HostImage::painted(320, 240, [](int, int) { return 77; });
  EXPECT_THAT(fast(blank, {.threshold = 0, .max_features = 5, .cells = {{8, 1}}}), IsEmpty());
  for (const HostImage& image : {blank, HostImage::scene(1, 1, 3), HostImage::scene(62, 500, 3)}) {
    EXPECT_THAT(orb(image, {}).keypoints, IsEmpty());
  }
}

TEST_P(Features, TheCapKeepsTheStrongest) {
  const HostImage image = HostImage::scene(400, 300, 4);
  const std::vector<FastRow> all = fast(image, {});
  const auto scores = [](const std::vector<FastRow>& corners, size_t count) {
    std::vector<float> best;
    std::ranges::transform(corners, back_inserter(best), [](const FastRow& row) { return row[2]; });
    std::ranges::sort(best, std::greater());
    best.resize(std::min(count, best.size()));
    return best;
  };
  for (const size_t cap : {size_t{1}, size_t{300}, all.size() - 1, all.size(), all.size() + 1}) {
    const std::vector<FastRow> kept = fast(image, {.max_features = cap});
    EXPECT_EQ(scores(kept, all.size()), scores(all, cap));
    const auto position = [](const FastRow& row) { return std::pair(row[1], row[0]); };
    EXPECT_TRUE(std::ranges::includes(all, kept, {}, position, position));
  }
}

TEST_P(Features, TheCapTakesEqualCornersFromAllOverTheImage) {
  int quadrants[4] = {};
  for (const auto& [x, y, score] : fast(dots(640, 480), {.max_features = 400})) {
    ++quadrants[int{x >= 320} + 2 * int{y >= 240}];
  }
  EXPECT_EQ(std::reduce(quadrants, quadrants + 4), 400);
  EXPECT_THAT(quadrants, testing::Each(testing::Gt(70)));
}

TEST_P(Features, OrbDescribesEveryTie) {
  const OrbResult found = orb(dots(400, 300), {.max_features = 10, .levels = 1});
  EXPECT_TRUE(found.reran);
  ASSERT_EQ(found.keypoints.size(), 43 * 30);  // The multiples of 8 inside the border of 31.
  for (const Descriptor& descriptor : found.descriptors) {
    ASSERT_EQ(hamming_distance(descriptor, found.descriptors[0]), 0);
  }
}

TEST_P(Features, EachCellKeepsItsBest) {
  const HostImage image = HostImage::scene(333, 250, 5);
  const std::vector<FastRow> all = fast(image, {});
  const auto cell = [](float x, float y) { return std::pair(int(x) / 50, int(y) / 50); };
  std::vector<FastRow> expected;
  for (const FastRow& corner : all) {
    const auto ahead = std::ranges::count_if(all, [&](const FastRow& other) {
      return cell(other[0], other[1]) == cell(corner[0], corner[1]) &&
             (other[2] > corner[2] || (other[2] == corner[2] && &other < &corner));
    });
    if (ahead < 3) expected.push_back(corner);
  }
  EXPECT_EQ(fast(image, {.cells = {{50, 3}}}), expected);

  std::map<std::pair<int, int>, int> counts;
  for (const OrbKeypoint& keypoint : orb(image, {.cells = {{50, 3}}}).keypoints) {
    EXPECT_LE(++counts[cell(keypoint.x, keypoint.y)], 3);
  }
  EXPECT_GE(counts.size(), 25);
}

TEST_P(Features, AnyValueButZeroOpensTheMask) {
  const HostImage image = HostImage::scene(300, 200, 6);
  const HostImage ones = HostImage::painted(300, 200, [](int x, int) { return x < 150; });
  const HostImage full = HostImage::painted(300, 200, [](int x, int) { return x < 150 ? 255 : 0; });
  std::vector<FastRow> expected = fast(image, {});
  std::erase_if(expected, [](const FastRow& corner) { return corner[0] >= 150; });
  EXPECT_EQ(fast(image, {}, &ones), expected);

  const OrbResult found = orb(image, {}, &ones);
  EXPECT_TRUE(found.bits() == orb(image, {}, &full).bits());
  ASSERT_THAT(found.keypoints, testing::Not(IsEmpty()));
  for (const OrbKeypoint& keypoint : found.keypoints) EXPECT_LT(keypoint.x, 150);
}

TEST_P(Features, TwoDetectionsInOneRequestAreEachAsIfAlone) {
  const HostImage image = HostImage::scene(200, 150, 7);
  const std::vector<FastRow> alone[] = {fast(image, {5, false}), fast(image, {40, true, 20})};
  const FeatureInput input{upload(image)};
  const Points<FastKeypoint> together[] = {detect_fast(executor(), input, {5, false}),
                                           detect_fast(executor(), input, {40, true, 20})};
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(download(reinterpret_cast<FastRow*>(together[i].items), together[i].count), alone[i]);
  }
}

TEST_P(Features, BadInputIsRefusedByName) {
  const HostImage image = HostImage::scene(10, 8, 8);
  const HostImage small = HostImage::scene(8, 8, 8);
  EXPECT_REFUSED(fast({{0, 8}}, {}), "width is 0");
  EXPECT_REFUSED(fast({{8, 0x80000000}}, {}), "height");
  EXPECT_REFUSED(fast({{10, 9}, image.bytes}, {}), "the data is 80 bytes");
  EXPECT_REFUSED(fast({{10, 8, PixelFormat::kMono8, 9}, image.bytes}, {}), "row_step is 9");
  EXPECT_REFUSED(fast({{10, 8, PixelFormat{}}, image.bytes}, {}), "encoding");
  EXPECT_REFUSED(fast({{5, 8, PixelFormat::kMono16}, image.bytes}, {}), "8 bits");
  EXPECT_REFUSED(fast(image, {}, &small), "mask");
  EXPECT_REFUSED(fast(image, {.threshold = 256}), "threshold");
  EXPECT_REFUSED(fast(image, {.max_features = 0}), "max_features");
  EXPECT_REFUSED(fast(image, {.cells = {{0, 1}}}), "cell_size");
  EXPECT_REFUSED(orb(image, {.levels = 17}), "levels");
  EXPECT_REFUSED(orb(image, {.scale_factor = NAN}), "scale_factor");
}

TEST_P(Features, ALookupTableReadsAlikeBothWaysAfterAMove) {
  static_assert(!std::is_copy_constructible_v<LookupTable>);
  const uint32_t words[] = {7, 0xfedcba98, 0};
  LookupTable table(device(), std::span(words).last(1));
  table = LookupTable(device(), words);
  EXPECT_THAT(download(read_both_ways(executor(), table, Count(3)), Count(6)),
              ElementsAre(7, 7, 0xfedcba98, 0xfedcba98, 0, 0));
}

}  // namespace
}  // namespace pointserve::gpu
