#ifndef POINTSERVE_HAS_OPENCV

#include <gtest/gtest.h>

TEST(OpenCv, IsInstalled) {
  GTEST_SKIP() << "skipped: built without libopencv-features2d-dev";
}

#else

#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>

#include "tests/gpu/image/image_test.hpp"
#include "tests/support/data.hpp"

namespace pointserve::gpu {
namespace {

class OpenCv : public ImageTest {
 protected:
  // An image and perhaps a mask, as each library takes them.
  struct Case {
    HostImage image;
    cv::Mat grey;
    HostImage mask;
    cv::Mat peer_mask;

    const HostImage* mask_if_any() const { return peer_mask.empty() ? nullptr : &mask; }
  };

  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  // A crop, with the whole picture's row step, read as grey, RGB or BGR.
  Case random_case(int min_side) {
    HostImage& picture = pictures_[random_() % pictures_.size()];
    const bool colour = picture.shape.format != PixelFormat::kMono8;
    const cv::Mat whole(picture.shape.height, picture.shape.width, colour ? CV_8UC3 : CV_8UC1,
                        picture.bytes.data());
    const cv::Size size{between(min_side, whole.cols), between(min_side, whole.rows)};
    const cv::Point corner{between(0, whole.cols - size.width),
                           between(0, whole.rows - size.height)};
    const cv::Mat crop = whole({corner, size});
    const bool bgr = colour && between(0, 1) == 0;

    Case made;
    made.image = {{uint32_t(size.width), uint32_t(size.height),
                   bgr ? PixelFormat::kBgr8 : picture.shape.format, uint32_t(crop.step)},
                  {crop.ptr(), crop.ptr(size.height - 1) + size.width * crop.elemSize()}};
    made.grey = crop.clone();
    if (colour) cv::cvtColor(crop, made.grey, bgr ? cv::COLOR_BGR2GRAY : cv::COLOR_RGB2GRAY);
    if (between(0, 2) == 0) {
      made.mask =
          HostImage::painted(size.width, size.height, [block = between(20, 90)](int x, int y) {
            return (x / block + y / block) % 3 == 0 ? 0 : 255;
          });
      made.peer_mask = cv::Mat(size, CV_8UC1, made.mask.bytes.data()).clone();
    }
    return made;
  }

  static std::vector<HostImage> pictures() {
    std::vector<HostImage> all = {HostImage::scene(768, 512, 1)};
    if (std::filesystem::exists(test::data_path("")))
      all.push_back(HostImage::graffiti("graf3.png"));
    return all;
  }

  std::mt19937 random_{7};
  std::vector<HostImage> pictures_ = pictures();
};
INSTANTIATE_ON_EVERY_EXECUTOR(OpenCv);

TEST_P(OpenCv, FindsTheSameFastCorners) {
  for (int round = 0; round < 40; ++round) {
    const Case input = random_case(7);
    const FastOptions options{uint32_t(between(0, 80)), between(0, 3) != 0};
    std::vector<cv::KeyPoint> peer;
    cv::FastFeatureDetector::create(options.threshold, options.suppress)
        ->detect(input.grey, peer, input.peer_mask);

    std::vector<FastRow> found = fast(input.image, options, input.mask_if_any());
    ASSERT_EQ(found.size(), peer.size()) << "round " << round;
    for (size_t i = 0; i < found.size(); ++i) {
      if (!options.suppress) found[i][2] = 0;  // OpenCV then gives no scores.
      ASSERT_EQ(found[i], (FastRow{peer[i].pt.x, peer[i].pt.y, peer[i].response}));
    }
  }
}

TEST_P(OpenCv, FindsTheSameOrbFeatures) {
  int total = 0;
  int equal = 0;
  for (int round = 0; round < 40; ++round) {
    SCOPED_TRACE(round);
    const Case input = random_case(100);
    const OrbOptions options{uint32_t(between(3, 40)), uint32_t(between(1, 1 << between(4, 12))),
                             uint32_t(between(1, 7)),
                             round % 2 == 0 ? 1.2 : between(21, 40) / 20.0};
    std::vector<cv::KeyPoint> peer;
    cv::Mat descriptors;
    cv::ORB::create(options.max_features, options.scale_factor, options.levels, 31, 0, 2,
                    cv::ORB::HARRIS_SCORE, 31, options.threshold)
        ->detectAndCompute(input.grey, input.peer_mask, peer, descriptors);
    for (size_t i = 0; i < peer.size(); ++i) peer[i].class_id = i;
    std::ranges::sort(peer, {}, [](const auto& k) { return std::tuple(k.octave, k.pt.y, k.pt.x); });

    const OrbResult found = orb(input.image, options, input.mask_if_any());
    ASSERT_EQ(found.keypoints.size(), peer.size());
    for (size_t i = 0; i < peer.size(); ++i, ++total) {
      const OrbKeypoint& own = found.keypoints[i];
      ASSERT_EQ(std::tuple(own.x, own.y, own.size, own.level),
                std::tuple(peer[i].pt.x, peer[i].pt.y, peer[i].size, float(peer[i].octave)));
      // Where OpenCV is built with fused multiply-adds, its last digits differ.
      ASSERT_NEAR(own.score, peer[i].response, 1e-5 * std::abs(own.score) + 1e-9);
      ASSERT_NEAR(own.angle, peer[i].angle, 1e-4);
      equal += memcmp(&found.descriptors[i], descriptors.ptr(peer[i].class_id), 32) == 0 ? 1 : 0;
    }
  }
  std::cout << equal << " of " << total << " descriptors are equal\n";
  EXPECT_GT(total, 2000);
  EXPECT_GE(equal, 0.999 * total);
}

TEST_P(OpenCv, FindsTheSameMatches) {
  const OrbResult query = orb(random_case(300).image, {});
  const OrbResult train = orb(random_case(300).image, {.max_features = 700});
  const auto matrix = [](const OrbResult& features) {
    return cv::Mat(features.descriptors.size(), 32, CV_8UC1,
                   const_cast<Descriptor*>(features.descriptors.data()));
  };
  for (const bool cross_check : {false, true}) {
    std::vector<cv::DMatch> peer;
    cv::BFMatcher(cv::NORM_HAMMING, cross_check).match(matrix(query), matrix(train), peer);
    std::vector<Match> expected;
    std::ranges::transform(peer, back_inserter(expected), [](const cv::DMatch& pair) {
      return Match{uint32_t(pair.queryIdx), uint32_t(pair.trainIdx), uint32_t(pair.distance)};
    });
    EXPECT_THAT(expected, testing::Not(testing::IsEmpty()));
    EXPECT_EQ(matches(query.descriptors, train.descriptors, {cross_check}), expected);
  }
}

}  // namespace
}  // namespace pointserve::gpu

#endif
