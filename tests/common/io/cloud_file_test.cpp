#include "common/io/cloud_file.hpp"

#include <cmath>
#include <random>

#include "common/io/cloud.hpp"
#include "common/io/file.hpp"
#include "common/io/pcd.hpp"
#include "common/io/ply.hpp"
#include "common/io/scalar.hpp"
#include "tests/common/io/examples.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::io {
namespace {

using namespace std::string_literals;
using test::column;
using test::random_cloud;
using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;

constexpr std::array kEncodings{Encoding::kBinary, Encoding::kAscii, Encoding::kCompressed};

v1::PointCloud from_pcd(std::string file) {
  return parse_pcd(std::move(file)).cloud;
}

v1::PointCloud from_ply(std::string file) {
  return parse_ply(std::move(file)).cloud;
}

std::string pcd(const std::string& rest) {
  return "FIELDS x y z ring\nSIZE 4 4 4 1\nTYPE F F F U\n" + rest;
}

std::string ply(const std::string& format, const std::string& vertices, const std::string& body) {
  return "ply\nformat " + format + " 1.0\nelement vertex " + vertices +
         "\nproperty uchar x\nproperty list uchar short tags\nproperty uint8 y\nproperty short z\n"
         "end_header\n" +
         body;
}

TEST(Pcd, EveryValueSurvivesEveryEncoding) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    SCOPED_TRACE(trial);
    const v1::PointCloud before = random_cloud(random);
    const v1::PointCloud after = from_pcd(serialize_pcd(before, {kEncodings[trial % 3]}));
    ASSERT_EQ(after.width(), before.width());
    ASSERT_EQ(after.height(), before.height());
    for (const v1::PointField& from : before.fields()) {
      const v1::PointField& to = find_field(after, from.name());
      ASSERT_EQ(to.type(), from.type());
      for (size_t i = 0; i < point_count(before); ++i) {
        const size_t row = i / before.width() * before.row_step();
        const size_t at = row + i % before.width() * before.point_step() + from.offset();
        ASSERT_EQ(
            after.buffer().data().substr(i * after.point_step() + to.offset(), field_bytes(to)),
            before.buffer().data().substr(at, field_bytes(from)));
      }
    }
  }
}

TEST(Pcd, AnOriginBecomesFloat64Coordinates) {
  v1::PointCloud cloud = from_pcd(pcd("POINTS 1\nDATA ascii\n0.125 1 2 7"));
  cloud.mutable_origin()->set_x(4877429.001);
  const std::string file = serialize_pcd(cloud, {Encoding::kAscii});
  EXPECT_THAT(file, HasSubstr("SIZE 8 8 8 1\nTYPE F F F U\n"));
  EXPECT_THAT(file, EndsWith("\n4877429.126 1 2 7\n"));
}

TEST(Pcd, TextKeepsAColourThatIsNanAsAFloat) {
  const auto cloud = from_pcd("FIELDS x y z rgb\nPOINTS 1\nDATA binary\n" + std::string(12, '\0') +
                              "\x01\x02\xff\xff");
  EXPECT_THAT(column(from_pcd(serialize_pcd(cloud, {Encoding::kAscii})), "rgb"),
              ElementsAre(0xffff0201));
}

TEST(Pcd, ReadsTextAsOtherProgramsWriteIt) {
  const auto cloud =
      from_pcd("\xEF\xBB\xBF" + pcd("WIDTH 2\r\n\r\nDATA ASCII\r\n"
                                    " +1.5\t-2E1  nan 1.2e+01 \r\n\r\n.5 0 inf 255"));
  EXPECT_THAT(column(cloud, "X"), ElementsAre(1.5, 0.5));
  EXPECT_THAT(column(cloud, "y"), ElementsAre(-20, 0));
  EXPECT_THAT(column(cloud, "ring"), ElementsAre(12, 255));
  EXPECT_EQ(measure(cloud).finite, 0);
  EXPECT_THAT(column(from_pcd("COLUMNS x y z\nPOINTS 1\nDATA ascii\n1 2 3\n"), "z"),
              ElementsAre(3));
}

TEST(Pcd, LinesMayEndInACarriageReturnAlone) {
  const std::string header = "# c\rFIELDS x y z\rPOINTS 1\rDATA ascii\r";
  EXPECT_THAT(column(from_pcd(header + "1 2 3\r"), "z"), ElementsAre(3));
  EXPECT_ERROR(from_pcd(header + "\r1 2 three\r"), "line 6: \"three\"");
}

// Large enough for threads, with runs, repeats near and far, and noise for the compressor.
TEST(Pcd, ALargeCloudSurvivesEveryEncodingAndItsFirstFaultIsNamed) {
  constexpr uint32_t kPoints = 200'000;
  v1::PointCloud cloud = from_pcd("FIELDS x y z n\nTYPE F F F U\nPOINTS 0\nDATA binary\n");
  cloud.set_width(kPoints);
  std::mt19937 random(3);
  for (uint32_t i = 0; i < kPoints; ++i) {
    *cloud.mutable_buffer()->mutable_data() +=
        test::bytes_of(1.5F, float(i % 100), float(random() % 999) / 7, i);
  }
  for (const Encoding encoding : kEncodings) {
    EXPECT_TRUE(from_pcd(serialize_pcd(cloud, {encoding})).buffer().data() ==
                cloud.buffer().data());
  }
  std::string text = serialize_pcd(cloud, {Encoding::kAscii});
  for (const char* end : {" 70000\n", " 190000\n"}) text[text.find(end) + 1] = '?';
  EXPECT_ERROR(from_pcd(text), "line 70012: \"?0000\"");
}

TEST(Pcd, PdalsNormalsGetTheFormatsOwnNames) {
  const auto cloud = from_pcd("FIELDS X Y Z NormalX NormalY NormalZ\nPOINTS 0\nDATA ascii\n");
  EXPECT_THAT(serialize_pcd(cloud, {}), HasSubstr("FIELDS x y z normal_x normal_y normal_z\n"));
  EXPECT_THAT(serialize_ply(cloud, {}), HasSubstr("property float nx\n"));
}

TEST(Pcd, KeepsItsViewpoint) {
  const CloudFile file = parse_pcd(pcd("VIEWPOINT 1 2 3.5 0 1 0 0\nPOINTS 0\nDATA ascii\n"));
  EXPECT_THAT(serialize_pcd(file.cloud, {.viewpoint = file.viewpoint}),
              HasSubstr("\nVIEWPOINT 1 2 3.5 0 1 0 0\n"));
}

TEST(Pcd, PaddingIsAGapWhetherOrNotTheCompressedBlockHoldsIt) {
  const std::string header = "FIELDS x _ y z\nSIZE 1 1 1 1\nTYPE U U U U\nPOINTS 1\nDATA ";
  for (const std::string& body :
       {"binary\n\1\7\2\3"s, "binary_compressed\n\4\0\0\0\3\0\0\0\2\1\2\3"s,
        "binary_compressed\n\5\0\0\0\4\0\0\0\3\1\7\2\3"s}) {
    const auto cloud = from_pcd(header + body);
    EXPECT_EQ(cloud.fields_size(), 3);
    EXPECT_THAT(CloudView(cloud).position(0), ElementsAre(1, 2, 3));
  }
}

TEST(Pcd, ErrorsNameTheCause) {
  const std::string one = pcd("POINTS 1\nDATA ascii\n");
  EXPECT_ERROR(from_pcd(one + "1,5 2 3 4"), "line 6: \"1,5\" is not a valid float32");
  EXPECT_ERROR(from_pcd(one + "1 2 3 256"), "\"256\" is not a valid uint8");
  EXPECT_ERROR(from_pcd(one + "1.0 2.0 3.0"), "fewer values");
  EXPECT_ERROR(from_pcd(one + "1 2 3 4 5"), "more values");
  EXPECT_ERROR(from_pcd(one + "1 2 3 4\n1 2 3 4"), "more points");
  EXPECT_ERROR(from_pcd(pcd("WIDTH 2\nHEIGHT 2\nPOINTS 3\nDATA ascii\n")), "WIDTH times HEIGHT");
  EXPECT_ERROR(from_pcd(pcd("COUNT 1 1\nPOINTS 0\nDATA ascii\n")), "each of the 4 FIELDS");
  EXPECT_ERROR(from_pcd(pcd("COUNT 1 1 4000000000 1\nPOINTS 0\nDATA ascii\n")), "4 GiB");
  EXPECT_ERROR(from_pcd("<html>"), "does not belong in a PCD header");
}

TEST(Ply, ListsInsideVerticesAreSkipped) {
  for (const std::string& file :
       {ply("ascii", "1", "1 2 8 9 2 -3\n"), ply("binary_little_endian", "1", "\1\1\7\7\2\xfd\xff"),
        ply("binary_big_endian", "1", "\1\0\2\xff\xfd"s)}) {
    const auto cloud = from_ply(file);
    EXPECT_THAT(CloudView(cloud).position(0), ElementsAre(1, 2, -3));
  }
}

TEST(Ply, PointsThatAreLongerThanDeclaredAreRefused) {
  const std::string header =
      "ply\nformat binary_little_endian 1.0\nelement vertex 20\nproperty uchar x\n"
      "property uchar y\nproperty uchar z\nelement face 0\nproperty list uchar int corners\n"
      "element camera 1\nproperty short k\nend_header\n";
  EXPECT_EQ(from_ply(header + std::string(60, 'A') + "KK\r\n").width(), 20);
  EXPECT_ERROR(from_ply(header + std::string(80, 'A') + "KK"), "20 bytes more than its header");
}

TEST(Ply, ColoursAndNormalsTakeEachFormatsOwnNames) {
  const auto cloud = from_pcd(
      "FIELDS X Y Z rgb normal_x normal_y normal_z\nTYPE F F F U F F F\nPOINTS 1\nDATA ascii\n"
      "1 2 3 66051 0 0 1");
  const std::string file = serialize_ply(cloud, {Encoding::kAscii});
  EXPECT_THAT(file,
              EndsWith("float x\nproperty float y\nproperty float z\nproperty uchar red\n"
                       "property uchar green\nproperty uchar blue\nproperty float nx\n"
                       "property float ny\nproperty float nz\nend_header\n1 2 3 1 2 3 0 0 1\n"));
  const std::string back = serialize_pcd(from_ply(file), {Encoding::kAscii});
  EXPECT_THAT(back, HasSubstr("FIELDS x y z rgb normal_x normal_y normal_z\n"));
  EXPECT_THAT(back, EndsWith("\n1 2 3 66051 0 0 1\n"));
}

TEST(Ply, Holds64BitIntegersOnlyWhereFloat64Does) {
  const std::string header = "FIELDS x y z t\nSIZE 4 4 4 8\nTYPE F F F U\nPOINTS 1\nDATA ascii\n";
  EXPECT_THAT(column(from_ply(serialize_ply(from_pcd(header + "0 0 0 9007199254740992"))), "t"),
              ElementsAre(0x1p53));
  EXPECT_ERROR(serialize_ply(from_pcd(header + "0 0 0 9007199254740993")), "PLY cannot hold");
}

TEST(CloudFile, EveryValueSurvivesEveryOtherFormat) {
  const test::Scratch folder;
  std::mt19937 random(4);
  const std::array<std::pair<const char*, Encoding>, 5> outputs{{{"a.ply", Encoding::kBinary},
                                                                 {"a.ply", Encoding::kAscii},
                                                                 {"a.npy", Encoding::kBinary},
                                                                 {"a.csv", Encoding::kBinary},
                                                                 {"a.xyz", Encoding::kBinary}}};
  for (int trial = 0; trial < 500; ++trial) {
    SCOPED_TRACE(trial);
    const auto& [name, encoding] = outputs[trial % outputs.size()];
    const v1::PointCloud before = random_cloud(random, v1::SCALAR_TYPE_FLOAT64);
    write_cloud(folder / name, before, {encoding});
    const v1::PointCloud after = read_cloud(folder / name);
    ASSERT_EQ(point_count(after), point_count(before));
    for (const v1::PointField& field : before.fields()) {
      // Text has no types: it keeps the digits, which may come back in a wider or narrower float.
      const bool is_text = trial % outputs.size() >= 3;
      const bool as_float32 = is_text && field.type() == v1::SCALAR_TYPE_FLOAT32;
      for (uint32_t k = 0; k < field.count(); ++k) {
        const auto split = field.count() > 1 && trial % outputs.size() != 2;
        const bool suffixed = split && (k > 0 || field.name() < "x");
        const std::vector<double> expected = column(before, field.name(), k);
        const std::vector<double> found = column(
            after, suffixed ? fmt::format("{}_{}", field.name(), k) : field.name(), split ? 0 : k);
        for (size_t i = 0; i < expected.size(); ++i) {
          ASSERT_EQ(as_float32 ? static_cast<float>(found[i]) : found[i], expected[i])
              << field.name();
        }
      }
    }
  }
}

TEST(CloudFile, APromiseOfBillionsOfPointsIsRefusedAtOnce) {
  const std::string huge = pcd("WIDTH 4000000000\nHEIGHT 4000000000\nDATA ");
  for (const std::string& body :
       {"ascii\n1 2 3 4"s, "binary\n1234"s, "binary_compressed\n\1\0\0\0\xff\xff\xff\xff\0"s}) {
    EXPECT_ERROR(from_pcd(huge + body), "promises");
  }
  for (const char* format : {"ascii", "binary_little_endian", "binary_big_endian"}) {
    EXPECT_ERROR(from_ply(ply(format, "4000000000", "1 0 2 3")), "promises");
  }
}

TEST(CloudFile, ADamagedFileIsRefusedOrReadsConsistently) {
  std::mt19937 random(2);
  int refused = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    const bool is_ply = trial % 4 == 3;
    std::string file = is_ply ? ply("binary_big_endian", "2", "\1\1\7\7\2\3\3\1\1\7\7\2\3\3")
                              : serialize_pcd(random_cloud(random), {kEncodings[trial % 4]});
    file[random() % file.size()] = static_cast<char>(random());
    if (random() % 2 == 0) file.resize(random() % file.size());
    try {
      const v1::PointCloud cloud = is_ply ? from_ply(file) : from_pcd(file);
      ASSERT_EQ(cloud.buffer().data().size(), point_count(cloud) * cloud.point_step());
    } catch (const std::runtime_error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 2000);
}

TEST(CloudFile, TheEndingOfTheNameGivesTheFormat) {
  const test::Scratch folder;
  const auto read = [&](const std::string& name, size_t bytes) {
    write_file(folder / name, std::string(bytes, '\0'));
    return read_cloud(folder / name);
  };
  EXPECT_EQ(read("a.BIN", 80).width(), 5);
  EXPECT_EQ(read("a.pcd.bin", 80).fields(4).name(), "ring");
  EXPECT_EQ(read("empty.bin", 0).width(), 0);
  EXPECT_ERROR(read("b.bin", 20), "b.bin: 20 bytes is not a whole number of 16-byte points");
  EXPECT_ERROR(read("b.bin", 20), "--columns (5 would fit)");
  EXPECT_ERROR(read("a.laz", 1), "python -m pointserve");
  EXPECT_ERROR(read("a.obj", 1), "must end in one of: .pcd .ply");
  EXPECT_ERROR(read_cloud(folder / "absent.pcd"), "No such file");
}

TEST(CloudFile, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const test::Scratch folder;
  write_file(folder / "out.pcd", "old");
  v1::PointCloud cloud = from_pcd(pcd("POINTS 1\nDATA ascii\n1 2 3 4"));
  EXPECT_ERROR(write_cloud(folder / "absent/out.pcd", cloud), "cannot write");
  cloud.set_width(2);
  EXPECT_ERROR(write_cloud(folder / "out.pcd", cloud), "do not hold its 2 points");
  Staged(folder / "out.pcd").write("never committed");
  EXPECT_EQ(read_file(folder / "out.pcd"), "old");
  EXPECT_EQ(folder.entries(), 1);
}

TEST(CloudFile, APathThatCannotServeIsRefusedBeforeTheWork) {
  const test::Scratch folder;
  make_folder(folder / "full");
  write_file(folder / "full/file", "");
  std::filesystem::create_symlink("loop", folder / "loop");
  EXPECT_ERROR(require_writable(folder / "full"), "that is a folder");
  EXPECT_ERROR(require_writable(folder / "new/"), "that is a folder");
  EXPECT_ERROR(require_writable(folder / "loop/a.pcd"), "cannot write");
  EXPECT_ERROR(read_cloud(folder / "loop/a.pcd"), "cannot read");
  EXPECT_ERROR(make_folder(folder / "full/file"), "cannot make the folder");
  EXPECT_ERROR(Staged(folder / "full").add("a", ""), "already exists");
  EXPECT_EQ(folder.entries(), 2);
}

}  // namespace
}  // namespace pointserve::io
