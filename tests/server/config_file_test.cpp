#include <google/protobuf/text_format.h>

#include <fstream>

#include "server/flags.hpp"
#include "server/warm/configured.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::server {
namespace {

using testing::ElementsAre;

class ConfigFile : public testing::Test {
 protected:
  Config parse(const std::string& text, std::vector<const char*> flags = {}) const {
    const std::string file = folder_ / "server.toml";
    std::ofstream(file) << text;
    flags.insert(flags.begin(), {"pointserve-server", "--config", file.c_str()});
    return parse_flags(static_cast<int>(flags.size()), flags.data()).value();
  }

  void expect_frame(const std::string& table, const std::string& operations) const {
    v1::Frame expected;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(operations, &expected));
    EXPECT_EQ(parse("[[warm]]\n" + table).warm_ups.at(0)->frame.DebugString(),
              expected.DebugString());
  }

  test::Scratch folder_;
};

TEST_F(ConfigFile, KeysAreFlagsAndTheCommandLineWins) {
  const std::string text =
      "\xef\xbb\xbf# As Notepad saves it.\r\nlanes = 2\r\nlane-memory = '3MiB'\r\n"
      "shutdown-delay = 1.5\r\nlisten = ['127.0.0.1:1', '[::1]:2']\r\n";
  const Config alone = parse(text);
  EXPECT_EQ(alone.lanes.value, 2);
  EXPECT_EQ(alone.lane_memory.value, 3 << 20);
  EXPECT_FALSE(alone.lane_memory.is_default);
  EXPECT_TRUE(alone.lane_staging.is_default);
  EXPECT_EQ(alone.shutdown_delay, Seconds(1.5));
  EXPECT_THAT(alone.listen, ElementsAre("127.0.0.1:1", "[::1]:2"));

  const Config overridden = parse(text, {"--listen", "127.0.0.1:3", "--lanes", "5"});
  EXPECT_THAT(overridden.listen, ElementsAre("127.0.0.1:3"));
  EXPECT_EQ(overridden.lanes.value, 5);
  EXPECT_EQ(overridden.lane_memory.value, 3 << 20);
}

TEST_F(ConfigFile, ASwitchIsTrueOrFalseAndAListMayHaveAnyLength) {
  EXPECT_TRUE(parse("insecure = true").access.insecure);
  EXPECT_FALSE(parse("insecure = false").access.insecure);
  EXPECT_ERROR(parse("insecure = 'no'"), "insecure must be true or false");
  EXPECT_THAT(parse("admin-client = []").access.admin_clients, ElementsAre());
  EXPECT_THAT(parse("admin-client = 'a b'").access.admin_clients, ElementsAre("a b"));
}

TEST_F(ConfigFile, RelativePathsStartAtTheFile) {
  const Config config = parse(R"(
      models = "my models"
      maps = "/srv/maps"
      token-file = "tokens"
      listen = ["unix:run/grpc", "unix:///run/grpc"]
      local-socket = "local")");
  EXPECT_EQ(config.models, folder_ / "my models");
  EXPECT_EQ(config.access.token_file, folder_ / "tokens");
  EXPECT_EQ(config.maps, "/srv/maps");
  EXPECT_THAT(config.listen, ElementsAre("unix:" + folder_ / "run/grpc", "unix:///run/grpc"));
  EXPECT_EQ(config.local_socket, folder_ / "local");
  EXPECT_EQ(parse("local-socket = 'off'").local_socket, "off");
  EXPECT_EQ(parse("local-socket = '@name'").local_socket, "@name");
}

TEST_F(ConfigFile, AMistakeGivesItsLineAndItsCause) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"lane_memory = 1", "2: unknown key 'lane_memory'; did you mean 'lane-memory'?"},
           {"zebra = 1\naardvark = 1", "2: unknown key 'zebra'; pointserve-server --help"},
           {"config = 'other.toml'", "2: unknown key 'config'"},
           {"help = true", "2: unknown key 'help'"},
           {"[limits]\nlanes = 1", "2: unknown key 'limits'"},
           {"lanes = 0", "2: lanes"},
           {"lanes = 1.5", "2: lanes"},
           {"lanes = [1, 2]", "2: lanes takes one value"},
           {"metrics = false", "2: metrics must be HOST:PORT|off"},
           {"log-format = 'xml'", "2: log-format"},
           {"shutdown-delay = nan", "2: shutdown-delay"},
           {"map-leaf = nan", "2: map-leaf: it must be a number"},
           {"device = cuda", "2: "},
           {"lanes = 1\nlanes = 2", "3: "},
           {"warm = 1", "2: warm must be tables"},
           {"[[warm]]\nsample = 'a.pcd'", "2: give either one operation"},
           {"[[warm]]\nlanes = 1", "3: unknown key 'lanes'; the server's own settings go above"},
           {"[[warm]]\npoints = 0", "3: points must be"},
           {"[[warm]]\nfilter.steps = [\n{ voxel-gird = {} }]",
            "4: unknown key 'voxel-gird'; did you mean 'voxel-grid'?"},
           {"[[warm]]\nfilter.steps = [{ voxel-grid = { size = 1 } }]",
            "3: unknown key 'size'; here there are leaf, min-points"},
           {"[[warm]]\nfilter.steps = [{ normals.neighbors = -1 }]",
            "3: neighbors must be a whole"},
           {"[[warm]]\nfilter.steps = [{ range = {}, plane = {} }]", "3: plane and range cannot"},
           {"[[warm]]\nfilter.steps = [{ crop-box.min = [1, 2] }]", "3: min must be [X, Y, Z]"},
           {"[[warm]]\nregistration.method = 'best'", "3: method must be one of gicp, icp"}}) {
    const std::string file = "# A title.\n" + text;
    EXPECT_ERROR(parse(file), "server.toml:" + message);
  }
}

TEST_F(ConfigFile, AMissingFileIsNamed) {
  const std::string file = folder_ / "absent.toml";
  const std::vector<const char*> flags{"pointserve-server", "--config", file.c_str()};
  EXPECT_ERROR(parse_flags(3, flags.data()), file);
}

TEST_F(ConfigFile, AWarmTableIsAFrameOfTheApi) {
  expect_frame(R"(filter.steps = [
                    { pass-through = { field = "z", min = -1, invert = true } },
                    { crop-box = { min = [1, 2, 3], max = { x = 4.5 } } },
                    { transform.matrix = [[1, 2], [3, 4]] },
                    { plane = { keep = "outliers", seed = 7 } },
                  ])",
               R"(operations { filter {
                    steps { pass_through { field: "z" min: -1 invert: true } }
                    steps { crop_box { min { x: 1 y: 2 z: 3 } max { x: 4.5 } } }
                    steps { transform { matrix { matrix: [1, 2, 3, 4] } } }
                    steps { plane { keep: PLANE_KEEP_OUTLIERS seed: 7 } } } })");
  expect_frame(R"([[warm.operations]]
                  name = "a"
                  filter.fields = ["x", "y", "z"]
                  [[warm.operations]]
                  registration = { source = "a", method = "point-to-plane" })",
               R"(operations { name: "a" filter { fields: ["x", "y", "z"] } }
                  operations { registration { source { name: "a" }
                                              method: REGISTRATION_METHOD_POINT_TO_PLANE } })");
}

}  // namespace
}  // namespace pointserve::server
