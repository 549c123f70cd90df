#include "common/io/image_file.hpp"

#include <random>

#include "common/io/file.hpp"
#include "tests/support/data.hpp"
#include "tests/support/errors.hpp"

namespace pointserve::io {
namespace {

using namespace std::string_literals;

TEST(ImageFile, ReadsBinaryAndPlainPgm) {
  for (const std::string& file :
       {"P5\n# a comment\n3 2\n255\n\n\x20#\0\xff\x05"s, "P2 3 2 255\n10 32 35\n0 255 5\n"s}) {
    const v1::Image image = parse_image(file);
    EXPECT_EQ(image.width(), 3);
    EXPECT_EQ(image.height(), 2);
    EXPECT_EQ(image.encoding(), v1::IMAGE_ENCODING_MONO8);
    EXPECT_EQ(image.buffer().data(), "\n\x20#\0\xff\x05"s);
  }
}

TEST(ImageFile, DeepPgmBecomesLittleEndian) {
  for (const char* file : {"P5 1 1 65535\n\x01\x02", "P2 1 1 1000 258"}) {
    EXPECT_EQ(parse_image(file).encoding(), v1::IMAGE_ENCODING_MONO16);
    EXPECT_EQ(parse_image(file).buffer().data(), "\x02\x01");
  }
}

TEST(ImageFile, PngKeepsEveryValue) {
  std::mt19937 random(1);
  for (const auto& [encoding, bytes] : {std::pair{v1::IMAGE_ENCODING_MONO8, 1},
                                        {v1::IMAGE_ENCODING_MONO16, 2},
                                        {v1::IMAGE_ENCODING_RGB8, 3}}) {
    v1::Image image;
    image.set_width(13);
    image.set_height(7);
    image.set_encoding(encoding);
    std::generate_n(std::back_inserter(*image.mutable_buffer()->mutable_data()), 13 * 7 * bytes,
                    std::ref(random));
    const std::string file = serialize_png(image);
    EXPECT_EQ(parse_image(file).SerializeAsString(), image.SerializeAsString());
    EXPECT_ERROR(parse_image(file.substr(0, file.size() / 2)), "bad PNG");
  }
}

TEST(ImageFile, RefusesWhatIsNoImage) {
  EXPECT_ERROR(parse_image(""), "not a PNG, JPEG or PGM");
  EXPECT_ERROR(parse_image("P5 3"), "the height is missing");
  EXPECT_ERROR(parse_image("P5 3 2 255\nabcde"), "cut short");
  EXPECT_ERROR(parse_image("P2 16384 16384 65535 1"), "cut short");
  EXPECT_ERROR(parse_image("P5 4000000000 4000000000 255\n"), "1 to 16384");
  EXPECT_ERROR(parse_image("P2 1 1 15 16"), "above the largest");
  EXPECT_ERROR(parse_image("\xff\xd8 no more"), "bad JPEG");
}

TEST(ImageFile, ReadsTheSamples) {
  SKIP_WITHOUT_DATA();
  const v1::Image grey = read_image(test::data_path("images/graffiti/graf1_grey.png"));
  uint64_t sum = 0;
  for (const char pixel : grey.buffer().data()) sum += static_cast<uint8_t>(pixel);
  EXPECT_EQ(sum, 57881214);

  const std::string jpeg = read_file(test::data_path("images/7scenes/frame-000150.color.jpg"));
  EXPECT_EQ(parse_image(jpeg).encoding(), v1::IMAGE_ENCODING_RGB8);
  EXPECT_EQ(parse_image(jpeg).buffer().data().size(), 640 * 480 * 3);
  EXPECT_ERROR(parse_image(jpeg.substr(0, jpeg.size() / 2)), "bad JPEG");

  const auto before_end = [&](const std::string& bytes) {
    return std::string(jpeg).insert(jpeg.rfind("\xff\xd9"), bytes);
  };
  EXPECT_TRUE(parse_image(before_end(std::string(40, '\0'))).buffer().data() ==
              parse_image(jpeg).buffer().data());
  EXPECT_ERROR(parse_image(before_end("what damage leaves of the last rows")), "bad JPEG");
}

}  // namespace
}  // namespace pointserve::io
