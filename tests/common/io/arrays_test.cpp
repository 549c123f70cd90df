#include "common/io/matrix.hpp"
#include "common/io/npy.hpp"
#include "tests/common/io/examples.hpp"
#include "tests/support/errors.hpp"

namespace pointserve::io {
namespace {

using namespace std::string_literals;
using test::npy;
using ::testing::ElementsAre;

TEST(Matrix, ReadsWhatProgramsPrint) {
  for (const char* text : {
           "0 -1 0 1.5\n1 0 0 2\n0 0 1 -3\n0 0 0 1\n",
           "0 -1 0 1.5e+00 1 0 0 2 0 0 1 -3",
           "\xEF\xBB\xBF# T\r\n0,-1,0,1.5 # x\r\n1,0,0,2\r\n\r\n0,0,1,-3\r\n0,0,0,1",
           "array([[ 0., -1., 0.,\n 1.5],\n [1., 0., 0., 2.],\n [0, 0, 1, -3],\n [0, 0, 0, 1]])",
           "[0 -1 0 +1.5; 1 0 0 2; 0 0 1 -3; 0\t0\t0\t1];",
       }) {
    EXPECT_THAT(parse_matrix(text).matrix(),
                ElementsAre(0, -1, 0, 1.5, 1, 0, 0, 2, 0, 0, 1, -3, 0, 0, 0, 1))
        << text;
  }
}

TEST(Matrix, ErrorsNameTheCause) {
  EXPECT_ERROR(parse_matrix("1 0 0\n0 1 0\n0 0 1"), "found 9 numbers");
  EXPECT_ERROR(parse_matrix("1;0;0;0,5\n0;1;0;0\n0;0;1;0\n0;0;0;1"), "decimal mark");
  EXPECT_ERROR(parse_matrix("1 0 0 0\n0 l 0 0"), "line 2: \"l\" is not a number");
}

TEST(Matrix, IsWrittenAtFullPrecision) {
  const std::string rows = "1 0 0 4877429.620000001\n0 1 0 0.1\n0 0 1 0\n0 0 0 1\n";
  EXPECT_EQ(serialize_kitti_pose(parse_matrix(rows)),
            "1 0 0 4877429.620000001 0 1 0 0.1 0 0 1 0\n");
}

TEST(Npy, BecomesLittleEndianAndRowMajor) {
  const v1::Tensor transposed = parse_npy(npy("'|u1'", "True", "(2, 3)", "adbecf"));
  EXPECT_THAT(transposed.shape(), ElementsAre(2, 3));
  EXPECT_EQ(transposed.buffer().data(), "abcdef");

  const v1::Tensor swapped = parse_npy(npy("'>i2'", "False", "(2,)", "badc"));
  EXPECT_EQ(swapped.type(), v1::SCALAR_TYPE_INT16);
  EXPECT_EQ(swapped.buffer().data(), "abcd");
}

TEST(Npy, IsWrittenWithAnAlignedHeader) {
  const std::string file = serialize_npy(parse_npy(npy("'<f4'", "False", "(1, 2)", "12345678")));
  EXPECT_THAT(file, ::testing::StartsWith("\x93NUMPY\1\0\x76\0{'descr': '<f4', "s));
  EXPECT_EQ(file.substr(127), "\n12345678");
  EXPECT_THAT(parse_npy(file).shape(), ElementsAre(1, 2));
}

TEST(Npy, WideValuesAreNarrowedOnlyIfTheyFit) {
  const auto narrowed = [](const std::string& descr, const std::string& data) {
    return narrow_to_32_bits(parse_npy(npy(descr, "False", "(1,)", data))).buffer().data();
  };
  EXPECT_EQ(narrowed("'<i8'", "\xfe" + std::string(7, '\xff')), "\xfe\xff\xff\xff");
  EXPECT_EQ(narrowed("'<f8'", "\0\0\0\0\0\0\xf8\x3f"s), "\0\0\xc0\x3f"s);
  EXPECT_ERROR(narrowed("'<i8'", "\0\0\0\0\1\0\0\0"s), "4294967296 does not fit in int32");
}

TEST(Npy, ErrorsNameTheCause) {
  EXPECT_ERROR(parse_npy(npy("'<f4'", "False", "(1000000000000,)", "1234")), "there are 4");
  EXPECT_ERROR(parse_npy(npy("'<f4'", "False", "(4611686018427387905,)", "1234")), "too large");
  EXPECT_ERROR(parse_npy(npy("'|O'", "False", "(1,)", "")), "not a plain integer or float");
  EXPECT_ERROR(parse_npy(npy("'<f4'", "False", "(1,)", "").substr(0, 20)), "cut short");
  EXPECT_ERROR(parse_npy("PK\3\4, a zip archive"), "not a .npy file");
}

}  // namespace
}  // namespace pointserve::io
