#include "server/flags.hpp"

#include "tests/support/errors.hpp"

namespace pointserve::server {
namespace {

Config parse(std::vector<const char*> flags) {
  flags.insert(flags.begin(), "pointserve-server");
  return parse_flags(static_cast<int>(flags.size()), flags.data()).value();
}

TEST(Flags, TheDefaultsListenOnLoopbackAlone) {
  EXPECT_THAT(parse({}).listen, testing::ElementsAre("127.0.0.1:50151"));
  EXPECT_EQ(parse({}).metrics, "127.0.0.1:9464");
}

TEST(Flags, AddressesReplaceTheDefault) {
  EXPECT_THAT(parse({"--listen", "unix:/a", "--listen", "[::1]:0"}).listen,
              testing::ElementsAre("unix:/a", "[::1]:0"));
}

TEST(Flags, SizesTakeUnits) {
  EXPECT_EQ(parse({"--queue-memory", "3MiB"}).queue.bytes.value, 3 << 20);
  EXPECT_EQ(parse({"--queue-memory", "3MB"}).queue.bytes.value, 3'000'000);
  EXPECT_EQ(parse({"--queue-memory", "3"}).queue.bytes.value, 3);
  EXPECT_EQ(parse({"--queue-memory", "1.5GiB"}).queue.bytes.value, 1536 << 20);
  EXPECT_EQ(parse({"--queue-memory", "2 gi"}).queue.bytes.value, 2U << 30);
}

TEST(Flags, NumbersAreDecimal) {
  EXPECT_EQ(parse({"--lanes", "010"}).lanes.value, 10);
  EXPECT_EQ(parse({"--map-leaf", "5e-2"}).map_leaf, 0.05);
}

TEST(Flags, NoKindOfNumberTakesWhatIsNone) {
  for (const std::string flag :
       {"--map-leaf", "--shutdown-delay", "--resident-timeout", "--lanes", "--lane-memory"}) {
    for (const char* value :
         {"nan", "inf", "1e999", "-1", "-18446744073709551615", "5s", "1,5", "GiB", " "}) {
      const std::vector<const char*> flags{flag.c_str(), value};
      EXPECT_ERROR(parse(flags), flag + ": it must be a") << value;
    }
  }
}

TEST(Flags, ABadValueNamesItsFlag) {
  for (const auto& [flag, value] : {std::pair{"--lanes", "0"},
                                    {"--lanes", "2.5"},
                                    {"--listen", "127.0.0.1:65536"},
                                    {"--listen", "localhost"},
                                    {"--health", "[::1]"},
                                    {"--max-request-size", "3GiB"},
                                    {"--resident-timeout", "0"},
                                    {"--device", "gpu"},
                                    {"--device", "cuda:x"}}) {
    const std::vector<const char*> flags{flag, value};
    EXPECT_ERROR(parse(flags), flag) << value;
  }
}

}  // namespace
}  // namespace pointserve::server
