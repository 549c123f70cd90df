#include <future>
#include <random>

#include "common/io/file.hpp"
#include "common/io/image_file.hpp"
#include "tests/e2e/cli_fixture.hpp"
#include "tests/support/data.hpp"
#include "tests/support/server_fixture.hpp"
#include "tests/support/server_links.hpp"

namespace pointserve::test {
namespace {

using client::Code;
using testing::ElementsAre;
using testing::HasSubstr;

// Black, with one bright pixel wherever x and y are both multiples of `spacing`.
v1::Image dots(uint32_t width, uint32_t height, uint32_t spacing) {
  v1::Image image;
  image.set_width(width);
  image.set_height(height);
  image.set_encoding(v1::IMAGE_ENCODING_MONO8);
  std::string& pixels = *image.mutable_buffer()->mutable_data();
  for (uint32_t i = 0; i < width * height; ++i) {
    pixels += i % width % spacing + i / width % spacing == 0 ? '\x64' : '\0';
  }
  return image;
}

v1::Image noise(uint32_t width, uint32_t height) {
  v1::Image image = dots(width, height, 1);
  std::ranges::generate(*image.mutable_buffer()->mutable_data(), std::mt19937(1));
  return image;
}

v1::DetectFeaturesRequest detection(const v1::Image& image, v1::Detector detector) {
  v1::DetectFeaturesRequest request;
  *request.mutable_image()->mutable_image() = image;
  request.set_detector(detector);
  return request;
}

// Detects in the input as "found", and matches that with itself.
v1::Frame detect_and_match(const v1::Image& image, v1::DetectFeaturesRequest detect = {}) {
  v1::Frame frame;
  v1::Input& input = *frame.add_inputs();
  input.set_name("camera");
  *input.mutable_image() = image;
  detect.mutable_image()->set_name("camera");
  detect.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  *frame.add_operations()->mutable_detect() = std::move(detect);
  frame.mutable_operations(0)->set_name("found");
  v1::MatchFeaturesRequest& match = *frame.add_operations()->mutable_match();
  match.mutable_query()->set_name("found");
  match.mutable_train()->set_name("found");
  match.set_no_cross_check(true);
  match.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  return frame;
}

template <class T>
std::vector<T> values(const v1::Tensor& tensor) {
  const std::string& data = tensor.buffer().data();
  std::vector<T> result(data.size() / sizeof(T));
  data.copy(reinterpret_cast<char*>(result.data()), data.size());
  return result;
}

class ServedFeatures : public ServerTest {};
POINTSERVE_ON_EACH_DEVICE(ServedFeatures);

TEST_P(ServedFeatures, FastFindsTheDotsThatTheMaskLeaves) {
  start();
  v1::DetectFeaturesRequest request = detection(dots(25, 15, 10), v1::DETECTOR_FAST);
  const v1::Tensor keypoints = connect().detect_features(request).keypoints();
  EXPECT_THAT(keypoints.shape(), ElementsAre(2, 3));
  EXPECT_THAT(values<float>(keypoints), ElementsAre(10, 10, 99, 20, 10, 99));

  v1::Image& mask = *request.mutable_mask()->mutable_image() = dots(25, 15, 1);
  (*mask.mutable_buffer()->mutable_data())[10 * 25 + 10] = 0;
  EXPECT_THAT(values<float>(connect().detect_features(request).keypoints()),
              ElementsAre(20, 10, 99));
}

TEST_P(ServedFeatures, EveryLinkGivesWhatThePlainCallsDo) {
  start();
  const v1::Image image = noise(201, 160);
  const auto features = connect().detect_features(detection(image, v1::DETECTOR_ORB));
  v1::MatchFeaturesRequest match;
  *match.mutable_query()->mutable_descriptors() = features.descriptors();
  *match.mutable_train() = match.query();
  std::vector<int> each_with_itself;
  for (int i = 0; i < static_cast<int>(features.keypoints().shape(0)); ++i) {
    each_with_itself.insert(each_with_itself.end(), {i, i, 0});
  }
  ASSERT_GT(each_with_itself.size(), 300);
  EXPECT_EQ(values<int>(connect().match_features(match).matches()), each_with_itself);

  Links links(connect());
  for (const Link link : {Link::kUnary, Link::kStream, Link::kSharedMemory}) {
    const v1::FrameResult result = links.run(link, detect_and_match(image));
    const v1::DetectFeaturesResponse& found = result.results(0).detect();
    EXPECT_EQ(values<float>(found.keypoints()), values<float>(features.keypoints()));
    EXPECT_EQ(values<uint8_t>(found.descriptors()), values<uint8_t>(features.descriptors()));
    EXPECT_EQ(values<int>(result.results(1).match().matches()), each_with_itself);
  }
}

TEST_P(ServedFeatures, AMatchSeesEveryTieOfItsDetection) {
  start();
  v1::DetectFeaturesRequest detect;
  detect.set_max_features(1);
  detect.set_levels(1);
  const v1::FrameResult result = connect().run(detect_and_match(dots(260, 260, 10), detect));
  // The multiples of 10 from 40 to 220 are inside the border.
  EXPECT_EQ(values<float>(result.results(0).detect().keypoints()).size(), 19 * 19 * 6);
  EXPECT_EQ(values<int>(result.results(1).match().matches()).size(), 19 * 19 * 3);
}

TEST_P(ServedFeatures, RequestsAtOnceAreEachAsIfAlone) {
  start();
  const auto repeat = [this](v1::Detector detector, uint32_t threshold, int rounds) {
    v1::DetectFeaturesRequest request = detection(noise(320, 240), detector);
    request.set_threshold(threshold);
    const client::Client client = connect();
    std::set<std::string> answers;
    for (int round = 0; round < rounds; ++round) {
      const v1::DetectFeaturesResponse found = client.detect_features(request);
      answers.insert(found.keypoints().buffer().data() + found.descriptors().buffer().data());
    }
    return answers;
  };
  const std::pair<v1::Detector, uint32_t> settings[] = {{v1::DETECTOR_FAST, 10},
                                                        {v1::DETECTOR_FAST, 90},
                                                        {v1::DETECTOR_ORB, 10},
                                                        {v1::DETECTOR_ORB, 90}};
  std::vector<std::future<std::set<std::string>>> together;
  for (const auto& [detector, threshold] : settings) {
    together.push_back(std::async(std::launch::async, repeat, detector, threshold, 20));
  }
  for (const auto& answers : together) answers.wait();
  for (size_t i = 0; i < together.size(); ++i) {
    EXPECT_TRUE(together[i].get() == repeat(settings[i].first, settings[i].second, 1));
  }
}

TEST_P(ServedFeatures, BadRequestsNameTheirFault) {
  start();
  const auto detecting = [&](auto change) {
    v1::DetectFeaturesRequest request = detection(dots(8, 8, 2), v1::DETECTOR_FAST);
    change(request, *request.mutable_image()->mutable_image());
    return [this, request] { connect().detect_features(request); };
  };
  EXPECT_THAT(detecting([](auto& request, auto&) { request.clear_image(); }),
              FailsWith(Code::kInvalidArgument, "no image"));
  EXPECT_THAT(detecting([](auto&, auto& image) { image.set_row_step(0xffffffff); }),
              FailsWith(Code::kInvalidArgument, "row_step"));
  EXPECT_THAT(detecting([](auto&, auto& image) {
                image.set_width(2);
                image.set_encoding(v1::IMAGE_ENCODING_FLOAT32);
              }),
              FailsWith(Code::kInvalidArgument, "8 bits"));
  EXPECT_THAT(detecting([](auto& request, auto&) { request.set_levels(2); }),
              FailsWith(Code::kInvalidArgument, "for ORB"));
  EXPECT_THAT([&] { connect().match_features({}); }, FailsWith(Code::kInvalidArgument, "query"));

  v1::DetectFeaturesRequest detect;
  const auto match_after = [&] {
    return connect().run(detect_and_match(dots(8, 8, 2), detect)).results(1).outcome();
  };
  detect.set_threshold(300);
  EXPECT_EQ(match_after().code(), static_cast<int>(Code::kFailedPrecondition));
  detect.set_detector(v1::DETECTOR_FAST);
  EXPECT_THAT(match_after().message(), HasSubstr("gives no descriptors"));
}

std::string save(const std::string& path, const v1::Image& image) {
  io::write_file(path, io::serialize_png(image));
  return path;
}

TEST_P(CliOnDevice, FeaturesAndMatchWriteCsv) {
  const std::string csv = folder_ / "out.csv";
  call({"features", save(folder_ / "dots.png", dots(25, 15, 10)), "--detector", "fast", "-o", csv});
  EXPECT_EQ(io::read_file(csv), "x,y,score\n10,10,99\n20,10,99\n");

  const std::string one_dot = save(folder_ / "dot.png", dots(70, 70, 35));
  EXPECT_EQ(call({"features", one_dot, "-o", csv})["keypoints"], 1);
  EXPECT_THAT(io::read_file(csv), testing::MatchesRegex("x,y,score,angle,size,level,descriptor\n"
                                                        "35,35,[-0-9.e]+,0,31,0,[0-9a-f]{64}\n"));
  call({"match", one_dot, save(folder_ / "moved.png", dots(70, 70, 33)), "-o", csv});
  EXPECT_EQ(io::read_file(csv), "x1,y1,x2,y2,distance\n35,35,33,33,0\n");
  EXPECT_EQ(
      call({"bench", "--requests", "3", "--transport", "shm", "match", one_dot, one_dot})["errors"],
      0);
}

TEST_P(CliOnDevice, FeaturesAndMatchGiveTheKnownAnswers) {
  SKIP_WITHOUT_DATA();
  const std::string csv = folder_ / "out.csv";
  const std::string first = data_path("images/graffiti/graf1.png");
  const std::string third = data_path("images/graffiti/graf3.png");
  EXPECT_EQ(
      call({"features", first, "--detector", "fast", "--threshold", "20", "-o", csv})["keypoints"],
      2548);
  EXPECT_THAT(
      call({"match", first, third, "--max-features", "2000", "-o", csv})["matches"].get<int>(),
      testing::AllOf(testing::Ge(703), testing::Le(718)));
}

}  // namespace
}  // namespace pointserve::test
