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
}

TEST(Flags, ABadValueNamesItsFlag) {
  for (const auto& [flag, value] : {std::pair{"--lanes", "0"},
                                    {"--queue-requests", "-1"},
                                    {"--lane-memory", "-1"},
                                    {"--lane-memory", "lots"},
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
