#include "server/log.hpp"

#include <gmock/gmock.h>

#include <algorithm>

namespace pointserve::server::log {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;

template <class Work>
std::string logged(Work work) {
  testing::internal::CaptureStderr();
  work();
  return testing::internal::GetCapturedStderr();
}

TEST(Log, TextFromAClientCanForgeNeitherALineNorAField) {
  const auto forge = [] {
    write(Level::kInfo, "a\n\xff", {{"client", "b\" id=\"1"}, {"ms", 0.5}});
  };
  EXPECT_THAT(logged(forge), EndsWith(R"([info] a\x0a\xff client="b\" id=\"1" ms=0.5)"
                                      "\n"));
  set_format(Format::kJson);
  EXPECT_THAT(
      logged(forge),
      EndsWith(R"(Z","level":"info","message":"a\\x0a\\xff","client":"b\" id=\"1","ms":0.5})"
               "\n"));
  set_format(Format::kText);
}

TEST(Log, AThrottleLetsTenLinesASecondThroughAndCountsTheRest) {
  Throttle throttle;
  const Clock::time_point start = Clock::now();
  const std::string flood = logged([&] {
    for (int i = 0; i < 1000; ++i) throttle.write(Level::kWarning, "no", {}, start + i * 1ms);
  });
  EXPECT_EQ(std::ranges::count(flood, '\n'), 10);
  EXPECT_THAT(logged([&] { throttle.write(Level::kWarning, "no", {}, start + 1s); }),
              EndsWith("no suppressed=990\n"));
}

}  // namespace
}  // namespace pointserve::server::log
