#include "common/safetensors.hpp"

#include <cmath>

#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::safetensors {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::IsNan;

class Safetensors : public ::testing::Test {
 protected:
  Reader open(const std::string& bytes) {
    std::ofstream(scratch_ / "w.safetensors", std::ios::binary) << bytes;
    return Reader(scratch_ / "w.safetensors");
  }

  // A file with one tensor, "t".
  Reader open(const std::string& dtype, const std::string& shape, const std::string& data) {
    const std::string table = R"({"__metadata__":{"format":"pt"},"t":{"dtype":")" + dtype +
                              R"(","shape":)" + shape + R"(,"data_offsets":[0,)" +
                              std::to_string(data.size()) + "]}}";
    return open(static_cast<char>(table.size()) + std::string(7, '\0') + table + data);
  }

 private:
  test::Scratch scratch_;
};

TEST_F(Safetensors, ReadsEachFloatType) {
  EXPECT_THAT(open("F32", "[1]", "\0\0\xc0\x3f"s).read("t").values, ElementsAre(1.5));
  EXPECT_THAT(open("F64", "[]", "\0\0\0\0\0\0\x04\xc0"s).read("t").values, ElementsAre(-2.5));
  EXPECT_THAT(open("BF16", "[1]", "\x49\x40").read("t").values, ElementsAre(3.140625));
  EXPECT_THAT(open("F16", "[5]", "\0\xc0\xff\x7b\x01\0\0\x7c\0\x7e"s).read("t").values,
              ElementsAre(-2, 65504, std::ldexp(1.0F, -24), INFINITY, IsNan()));
}

TEST_F(Safetensors, ListsOtherTypesButDoesNotReadThem) {
  Reader reader = open("I64", "[]", std::string(8, '\0'));
  EXPECT_EQ(reader.entries().at("t").dtype, "I64");
  EXPECT_ERROR(reader.read("t"), "tensor 't' is I64");
  EXPECT_ERROR(reader.read("u"), "no tensor 'u'");
}

TEST_F(Safetensors, RefusesShapesThatDisagreeWithTheBytes) {
  EXPECT_ERROR(open("F32", "[2]", "1234").read("t"), "has 4 bytes");
  EXPECT_ERROR(open("F32", "[4611686018427387905]", "1234").read("t"), "has 4 bytes");
  for (const char* shape : {"\"big\"", "1", "[1.5]", "[-1]", "[8e24]"}) {
    EXPECT_ERROR(open("F32", shape, "1234"), "malformed") << shape;
  }
}

TEST_F(Safetensors, ReadsWhatItWritesAndRefusesEveryTruncation) {
  const std::string bytes = serialize({{"a", {{2, 1}, {1, -2}}}, {"b \"c\"", {{1}, {3}}}});
  Reader reader = open(bytes);
  EXPECT_THAT(reader.read("a").shape, ElementsAre(2, 1));
  EXPECT_THAT(reader.read("a").values, ElementsAre(1, -2));
  EXPECT_THAT(reader.read("b \"c\"").values, ElementsAre(3));
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_ERROR(open(bytes.substr(0, size)), "cut short");
  }
}

}  // namespace
}  // namespace pointserve::safetensors
