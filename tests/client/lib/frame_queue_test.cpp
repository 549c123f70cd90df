#include "client/lib/frame_queue.hpp"

#include <gmock/gmock.h>

#include <random>

namespace pointserve::client {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr Clock::time_point kStart;
constexpr auto kTimeout = 10s;

std::optional<v1::StreamRequest> take_request(FrameQueue& frames, Clock::time_point now = kStart) {
  const std::optional<wire::Rope> bytes = frames.take_request(now);
  v1::StreamRequest request;
  return bytes && request.ParseFromString(bytes->to_string()) ? std::optional(request)
                                                              : std::nullopt;
}

bool answer(FrameQueue& frames, std::uint64_t sequence) {
  v1::StreamResponse reply;
  reply.set_sequence(sequence);
  reply.mutable_result();
  return frames.answer(reply);
}

std::vector<std::string> replies(FrameQueue& frames) {
  std::vector<std::string> kinds;
  while (const auto reply = frames.take_reply()) {
    kinds.emplace_back(reply->has_skipped() ? v1::SkipReason_Name(reply->skipped())
                                            : name_of(static_cast<Code>(reply->error().code())));
  }
  return kinds;
}

TEST(FrameQueue, SendsAWindowOfFramesAndThenHoldsTheSenderBack) {
  FrameQueue frames({.window = 2}, kTimeout);
  for (int i = 0; i < 4; ++i) {
    EXPECT_FALSE(frames.full());
    frames.push({}, {}, kStart);
    EXPECT_EQ(take_request(frames).has_value(), i < 2);
  }
  EXPECT_TRUE(frames.full());
  EXPECT_FALSE(answer(frames, 1));
  EXPECT_TRUE(answer(frames, 0));
  EXPECT_EQ(take_request(frames)->sequence(), 2);
  EXPECT_FALSE(frames.full());
}

TEST(FrameQueue, NewestOnlySkipsBeforeSendingAndFreesTheMemoryAtOnce) {
  FrameQueue frames({.window = 1, .newest_only = true}, kTimeout);
  frames.push({}, {}, kStart);
  EXPECT_TRUE(take_request(frames)->newest_only());
  const auto points = std::make_shared<int>();
  frames.push({}, {wire::Rope({}, points)}, kStart);
  frames.push({}, {}, kStart);
  EXPECT_EQ(points.use_count(), 1);

  EXPECT_THAT(replies(frames), IsEmpty());
  answer(frames, 0);
  EXPECT_THAT(replies(frames), ElementsAre("OK", "SKIP_REASON_SUPERSEDED"));
  EXPECT_EQ(take_request(frames)->sequence(), 2);
}

TEST(FrameQueue, MaxAgeSkipsOldFramesAndTellsTheServerTheTimeLeft) {
  FrameQueue frames({.max_age = 50ms}, kTimeout);
  frames.push({}, {}, kStart);
  frames.push({}, {}, kStart + 40ms);
  EXPECT_EQ(frames.next_expiry(kStart + 40ms), kStart + 50ms);

  const auto request = take_request(frames, kStart + 60ms);
  EXPECT_EQ(request->sequence(), 1);
  EXPECT_EQ(request->max_age().nanos(), 30'000'000);
  EXPECT_THAT(replies(frames), ElementsAre("SKIP_REASON_TOO_OLD"));
}

TEST(FrameQueue, TheTimeoutCoversWaitingAndSentFrames) {
  FrameQueue frames({.window = 1}, kTimeout);
  frames.push({}, {}, kStart);
  take_request(frames);
  frames.push({}, {}, kStart);
  EXPECT_FALSE(frames.overdue(kStart + kTimeout - 1ns));
  EXPECT_TRUE(frames.overdue(kStart + kTimeout));

  frames.expire(kStart + kTimeout);
  frames.fail_sent({Code::kUnavailable, ""});
  EXPECT_THAT(replies(frames), ElementsAre("UNAVAILABLE", "DEADLINE_EXCEEDED"));
}

TEST(FrameQueue, AFrameThatCannotBeEncodedFailsAlone) {
  FrameQueue frames({}, kTimeout);
  v1::Frame bad;
  bad.add_inputs()->mutable_cloud()->mutable_buffer()->set_attachment(3);
  frames.push(bad, {}, kStart);
  frames.push({}, {}, kStart);
  EXPECT_EQ(take_request(frames)->sequence(), 1);
  EXPECT_THAT(replies(frames), ElementsAre("INVALID_ARGUMENT"));
}

TEST(FrameQueue, RefusesOptionsUnderWhichNothingWouldBeSent) {
  EXPECT_THROW(FrameQueue({.window = 0}, kTimeout), Error);
  EXPECT_THROW(FrameQueue({.max_age = 0s}, kTimeout), Error);
}

TEST(FrameQueue, EveryFrameGetsOneReplyInOrderWhateverHappens) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    StreamOptions options{.window = 1 + random() % 4, .newest_only = random() % 2 == 0};
    if (random() % 2 == 0) options.max_age = 1s;
    FrameQueue frames(options, kTimeout);
    std::deque<std::uint64_t> on_wire;
    Clock::time_point now;

    for (int step = 0; step < 200; ++step, now += random() % 500 * 1ms) {
      const auto event = random() % 20;
      if (event < 8) {
        if (!frames.full()) frames.push({}, {}, now);
      } else if (event < 14) {
        if (const auto request = take_request(frames, now)) on_wire.push_back(request->sequence());
        ASSERT_LE(on_wire.size(), options.window);
      } else if (event == 14) {
        frames.fail_sent({Code::kUnavailable, ""});
        on_wire.clear();
      } else if (!on_wire.empty()) {
        ASSERT_TRUE(answer(frames, on_wire.front()));
        on_wire.pop_front();
      }
    }
    frames.fail_sent({Code::kCancelled, ""});
    frames.fail_waiting({Code::kCancelled, ""});
    for (std::uint64_t i = 0; i < frames.pushed(); ++i) {
      ASSERT_EQ(frames.take_reply().value().sequence(), i);
    }
    ASSERT_FALSE(frames.take_reply());
  }
}

}  // namespace
}  // namespace pointserve::client
