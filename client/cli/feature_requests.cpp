#include "client/cli/feature_requests.hpp"

#include <fmt/ranges.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "common/io/error.hpp"
#include "common/io/file.hpp"
#include "common/io/image_file.hpp"

namespace pointserve::cli {
namespace {

template <class T>
std::vector<T> row_of(const v1::Tensor& matrix, size_t row, size_t columns) {
  const std::string& data = matrix.buffer().data();
  const size_t bytes = columns * sizeof(T);
  if (row >= data.size() / bytes) io::fail("the server's reply lacks row {} of an array", row);
  std::vector<T> values(columns);
  std::memcpy(values.data(), &data[row * bytes], bytes);
  return values;
}

constexpr size_t kFastColumns = 3;
constexpr size_t kOrbColumns = 6;
constexpr size_t kDescriptorBytes = 32;
constexpr size_t kMatchColumns = 3;

size_t rows_of(const v1::Tensor& matrix) {
  return matrix.shape().at(0);
}

std::string to_csv(const v1::DetectFeaturesResponse& features) {
  const bool orb = features.has_descriptors();
  std::string csv = orb ? "x,y,score,angle,size,level,descriptor\n" : "x,y,score\n";
  for (size_t i = 0; i < rows_of(features.keypoints()); ++i) {
    const auto keypoint = row_of<float>(features.keypoints(), i, orb ? kOrbColumns : kFastColumns);
    csv += fmt::format("{}", fmt::join(keypoint, ","));
    if (orb) {
      const auto descriptor = row_of<uint8_t>(features.descriptors(), i, kDescriptorBytes);
      csv += fmt::format(",{:02x}", fmt::join(descriptor, ""));
    }
    csv += '\n';
  }
  return csv;
}

std::string to_csv(const std::vector<plot::Match>& matches, const v1::Tensor& query,
                   const v1::Tensor& train) {
  std::string csv = "x1,y1,x2,y2,distance\n";
  for (const plot::Match& match : matches) {
    const auto from = row_of<float>(query, match.query, kOrbColumns);
    const auto to = row_of<float>(train, match.train, kOrbColumns);
    csv += fmt::format("{},{},{},{},{}\n", from[0], from[1], to[0], to[1], match.distance);
  }
  return csv;
}

v1::DetectFeaturesRequest& add_detection(v1::Frame& frame, const char* name,
                                         const std::string& file,
                                         const v1::DetectFeaturesRequest& options) {
  v1::Operation& operation = *frame.add_operations();
  operation.set_name(name);
  v1::DetectFeaturesRequest& detect = *operation.mutable_detect() = options;
  *detect.mutable_image()->mutable_image() = io::read_image(file);
  detect.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
  return detect;
}

// Painting programs save a mask in colour. Only black hides.
v1::Image read_mask(const std::string& file) {
  v1::Image mask = io::read_image(file);
  if (mask.encoding() == v1::IMAGE_ENCODING_MONO8) return mask;
  const std::string& bytes = mask.buffer().data();
  std::string grey(size_t{mask.width()} * mask.height(), '\0');
  const size_t pixel_bytes = bytes.size() / grey.size();
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] != 0) grey[i / pixel_bytes] = '\xff';
  }
  mask.set_encoding(v1::IMAGE_ENCODING_MONO8);
  mask.mutable_buffer()->set_data(std::move(grey));
  return mask;
}

}  // namespace

Request build_request(const FeaturesArguments& arguments, const GlobalOptions& /*options*/) {
  Request request;
  auto& detect = add_detection(request.frame, "", arguments.image, arguments.detect);
  if (!arguments.mask.empty()) {
    *detect.mutable_mask()->mutable_image() = read_mask(arguments.mask);
  }

  request.finish = [output = arguments.output](const v1::FrameResult& result) {
    const v1::DetectFeaturesResponse& features = result.results(0).detect();
    if (!output.empty()) io::write_file(output, to_csv(features));
    return Report{{"keypoints", rows_of(features.keypoints())}};
  };
  return request;
}

Request build_request(const MatchArguments& arguments, const GlobalOptions& /*options*/) {
  Request request;
  add_detection(request.frame, "query", arguments.query, arguments.detect);
  add_detection(request.frame, "train", arguments.train, arguments.detect);
  auto& match = *request.frame.add_operations()->mutable_match() = arguments.match;
  match.mutable_query()->set_name("query");
  match.mutable_train()->set_name("train");
  match.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);

  request.finish = [output = arguments.output](const v1::FrameResult& result) {
    const v1::Tensor& query = result.results(0).detect().keypoints();
    const v1::Tensor& train = result.results(1).detect().keypoints();
    const std::vector<plot::Match> matches = read_matches(result.results(2).match());
    if (!output.empty()) io::write_file(output, to_csv(matches, query, train));
    return Report{{"query_keypoints", rows_of(query)},
                  {"train_keypoints", rows_of(train)},
                  {"matches", matches.size()}};
  };
  return request;
}

std::vector<plot::Spot> keypoint_positions(const v1::DetectFeaturesResponse& features) {
  const size_t columns = features.has_descriptors() ? kOrbColumns : kFastColumns;
  std::vector<plot::Spot> positions;
  for (size_t i = 0; i < rows_of(features.keypoints()); ++i) {
    const auto keypoint = row_of<float>(features.keypoints(), i, columns);
    positions.push_back({keypoint[0], keypoint[1]});
  }
  return positions;
}

std::vector<plot::Match> read_matches(const v1::MatchFeaturesResponse& response) {
  std::vector<plot::Match> matches;
  for (size_t i = 0; i < rows_of(response.matches()); ++i) {
    const auto match = row_of<uint32_t>(response.matches(), i, kMatchColumns);
    matches.push_back({match[0], match[1], match[2]});
  }
  return matches;
}

}  // namespace pointserve::cli
