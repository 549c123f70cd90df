#include "client/cli/slow_command.hpp"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "pointserve/v1/slow.pb.h"

namespace pointserve::cli {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string explained(const std::string& request) {
  v1::ListSlowRequestsResponse slow;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "window_seconds: 600 requests { request_id: 7 total_ms: 10 " + request + "}", &slow));
  return explain(slow);
}

TEST(Slow, NamesTheLongestStageAndWhatRanBeside) {
  EXPECT_THAT(explained(R"(arrived { seconds: 86400 nanos: 123456789 }
                  timing { server_ms: 9 queue_ms: 8 compute_ms: 1 } reply_ms: 0.25
                  beside { request_id: 6 operation: "infer" client: "a\x1b[2J" overlap_ms: 8 })"),
              AllOf(HasSubstr("last 10 minutes"), HasSubstr("1970-01-02T00:00:00.123Z"),
                    HasSubstr("80% of that went on waiting for a free lane"),
                    HasSubstr("other 0.750"), HasSubstr("request 6: infer from a [2J"),
                    Not(HasSubstr("graph")), Not(HasSubstr("no result"))));
}

TEST(Slow, TellsOfMissesRerunsBorrowingAndFramesThatNeverRan) {
  EXPECT_THAT(explained("timing { server_ms: 9 } graph_misses: 1 reruns: 1 used_reserve: true"),
              AllOf(HasSubstr("[[warm]]"), HasSubstr("ran 2 times"), HasSubstr("--lane-memory"),
                    HasSubstr("No other frame")));
  EXPECT_THAT(explained("timing { queue_ms: 10 }"), HasSubstr("no result"));
}

}  // namespace
}  // namespace pointserve::cli
