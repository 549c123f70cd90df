#include "server/frame/submit.hpp"

#include <fmt/core.h>
#include <google/protobuf/text_format.h>

#include <cstring>

#include "gpu/runtime/error.hpp"
#include "tests/server/doubling_model.hpp"
#include "tests/server/refusal.hpp"
#include "tests/support/scratch.hpp"

namespace pointserve::server {
namespace {

using testing::ElementsAre;
using testing::Optional;

// Attachment 0, as the input "in".
constexpr const char* kInput = R"(inputs { name: "in" cloud {
  fields { name: "x" offset: 0 type: SCALAR_TYPE_FLOAT32 }
  fields { name: "y" offset: 4 type: SCALAR_TYPE_FLOAT32 }
  fields { name: "z" offset: 8 type: SCALAR_TYPE_FLOAT32 }
  point_step: 12 width: 3 frame_id: "lidar" buffer { attachment: 0 } } })";

template <class T>
wire::Rope rope_of(const std::vector<T>& values) {
  return wire::Rope(
      std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)));
}

// Keeps the points of `source` whose x is at least `min`.
std::string filter(const char* name, const char* source, double min,
                   const std::string& delivery = "") {
  return fmt::format(R"(operations {{ name: "{}" filter {{ inputs {{ cloud {{ name: "{}" }} }}
      steps {{ pass_through {{ field: "x" min: {} }} }} delivery {{ {} }} }} }})",
                     name, source, min, delivery);
}

// Attachments 1 and 2 through the doubling model.
std::string infer(const std::string& delivery, const char* rows = "3") {
  return fmt::format(R"(operations {{ infer {{ model: "twice" delivery {{ {0} }} voxels {{
      coords {{ type: SCALAR_TYPE_INT32 shape: [{1}, 4] buffer {{ attachment: 1 }} }}
      features {{ type: SCALAR_TYPE_FLOAT32 shape: [{1}, 1] buffer {{ attachment: 2 }} }} }} }} }})",
                     delivery, rows);
}

class Frames : public testing::Test {
 protected:
  Config config() const {
    DoublingModel().write(scratch_ / "twice");
    Config config{.device = "cpu", .models = scratch_.path()};
    config.lanes.value = 1;
    config.lane_memory.value = config.lane_staging.value = 4 * kMebibyte;
    config.residents.total_bytes.value = kMebibyte;
    config.replies.client_bytes.value = 100;
    return config;
  }

  Answer run(const std::string& text) {
    FrameRequest request{.attachments = {rope_of<float>({1, 0, 1, 2, 1, 0, 3, 0, 0}),
                                         rope_of<int>({0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 6}),
                                         rope_of<float>({1, 2, 5})},
                         .caller = caller_};
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &request.frame));
    std::optional<Answer> answer;
    const Submission submission = submit(backend_, std::move(request), Clock::now(), kNever,
                                         [&](Answer given) { answer.emplace(std::move(given)); });
    took_lane_ = submission.turn.has_value();
    if (took_lane_) backend_.scheduler.run(*submission.turn);
    return std::move(answer).value();
  }

  // Starts at an odd offset in a lease of its own.
  std::string shared_delivery(std::size_t bytes) {
    return fmt::format("mode: DELIVERY_MODE_SHARED region {{ lease: {} offset: 3 size: {} }}",
                       leases_.open(bytes + 3).id, bytes);
  }

  template <class T>
  std::vector<T> values(const Answer& answer, const v1::Buffer& buffer) const {
    const std::string bytes =
        (buffer.has_shared() ? wire::Rope(caller_.resolve(buffer.shared()).host)
                             : answer.parcel.attachments().at(buffer.attachment()))
            .to_string();
    std::vector<T> result(bytes.size() / sizeof(T));
    std::memcpy(result.data(), bytes.data(), bytes.size());
    return result;
  }

  static Error outcome(const Answer& answer, int operation = 0) {
    const v1::Outcome& outcome = answer.result.results().at(operation).outcome();
    return {static_cast<Code>(outcome.code()), outcome.message()};
  }

  test::Scratch scratch_;
  Backend backend_{config()};
  Leases leases_{*backend_.device, backend_.leases, "client"};
  Caller caller_{"client", &leases_};
  bool took_lane_ = false;
};

TEST_F(Frames, TwoOutputsMayNotShareARegionAndTheFirstCanStillBeRead) {
  const std::string region = shared_delivery(36);
  const Answer answer = run(kInput + filter("far", "in", 2, region) + filter("", "in", 0, region) +
                            filter("", "far", 0, "mode: DELIVERY_MODE_INLINE"));
  EXPECT_THAT(outcome(answer, 1), is_error(Code::kInvalidArgument));
  for (const int operation : {0, 2}) {
    EXPECT_THAT(values<float>(answer, answer.result.results(operation).filter().cloud().buffer()),
                ElementsAre(2, 1, 0, 3, 0, 0));
  }
}

TEST_F(Frames, ASharedOutputWithRoomToSpareHasOnlyThePointsKept) {
  const Answer answer = run(kInput + filter("", "in", 2, shared_delivery(36)));
  v1::Buffer buffer = answer.result.results(0).filter().cloud().buffer();
  EXPECT_EQ(buffer.shared().size(), 24);
  buffer.mutable_shared()->set_size(36);
  EXPECT_THAT(values<float>(answer, buffer), ElementsAre(2, 1, 0, 3, 0, 0, 0, 0, 0));
}

TEST_F(Frames, AFailedOperationStopsOnlyThoseThatReadIt) {
  const Answer answer =
      run(kInput + filter("bad", "in", NAN) + filter("", "bad", 0) + filter("good", "in", 2) +
          filter("", "good", 3, "mode: DELIVERY_MODE_INLINE"));
  EXPECT_THAT(outcome(answer, 0), is_error(Code::kInvalidArgument));
  EXPECT_THAT(outcome(answer, 1), is_error(Code::kFailedPrecondition));
  EXPECT_FALSE(answer.result.results(2).filter().cloud().buffer().has_attachment());
  const v1::PointCloud& cloud = answer.result.results(3).filter().cloud();
  EXPECT_THAT(values<float>(answer, cloud.buffer()), ElementsAre(3, 0, 0));
  EXPECT_EQ(cloud.frame_id(), "lidar");
}

TEST_F(Frames, WhatIsWrongOnItsFaceTakesNoLane) {
  std::string too_wide = kInput;
  too_wide.replace(too_wide.find("width: 3"), 8, "width: 4");
  EXPECT_THAT(run(too_wide + filter("", "in", 0)).error,
              Optional(is_error(Code::kInvalidArgument, "input 'in'")));
  EXPECT_FALSE(took_lane_);
  EXPECT_THAT(run(kInput + filter("in", "in", 0)).error,
              Optional(is_error(Code::kInvalidArgument, "named 'in'")));
  EXPECT_THAT(run(kInput + filter("", "in", 0) + " priority: 7").error,
              Optional(is_error(Code::kInvalidArgument, "priority 7")));
  // Times 16, this many rows wrap around to the true size.
  EXPECT_THAT(outcome(run(infer("", "1152921504606846979"))),
              is_error(Code::kInvalidArgument, "voxels.coords"));
  EXPECT_FALSE(took_lane_);
}

TEST_F(Frames, ASharedRegionNeedsRoomOnlyForWhatComesOut) {
  const Answer fits = run(kInput + filter("", "in", 3, shared_delivery(12)));
  EXPECT_THAT(values<float>(fits, fits.result.results(0).filter().cloud().buffer()),
              ElementsAre(3, 0, 0));
  EXPECT_THAT(outcome(run(kInput + filter("", "in", 2, shared_delivery(23)))),
              is_error(Code::kResourceExhausted, "needs 24 bytes"));
}

TEST_F(Frames, TensorsArePackedIntoARegionSmallerThanTheirCapacity) {
  for (const std::string& delivery : {std::string("mode: DELIVERY_MODE_INLINE"),
                                      shared_delivery(kMebibyte), shared_delivery(72)}) {
    const Answer answer = run(infer(delivery));
    ASSERT_THAT(outcome(answer), is_error(Code::kOk));
    const v1::SparseTensor& out = answer.result.results(0).infer().outputs(0).tensor();
    EXPECT_THAT(values<int>(answer, out.coords().buffer()), ElementsAre(0, 0, 0, 0, 0, 0, 1, 3));
    EXPECT_THAT(values<float>(answer, out.features().buffer()), ElementsAre(6, 10));
  }
  EXPECT_THAT(outcome(run(infer(shared_delivery(71)))),
              is_error(Code::kResourceExhausted, "needs 72 bytes"));
}

TEST_F(Frames, SharedMemoryNeedsTheLocalSocket) {
  caller_.leases = nullptr;
  EXPECT_THAT(outcome(run(kInput + filter("", "in", 0, shared_delivery(36)))),
              is_error(Code::kInvalidArgument, "local socket"));
}

TEST_F(Frames, AHandleLastsOnlyIfItsReplyIsDelivered) {
  const std::string keep = kInput + filter("", "in", 2, "mode: DELIVERY_MODE_RESIDENT");
  run(keep);
  EXPECT_EQ(backend_.store.quota().total(), Amount());
  run(keep).parcel.mark_delivered();
  EXPECT_EQ(backend_.store.quota().total(), (Amount{1, 24}));
}

TEST_F(Frames, ARegistrationLeavesItsSurfaceWithAResidentCloud) {
  const Answer kept = run(kInput + filter("", "in", 0, "mode: DELIVERY_MODE_RESIDENT"));
  const std::string handle = kept.result.results(0).filter().cloud().buffer().handle();
  const auto align = [&](double leaf) {
    return outcome(run(kInput + fmt::format(R"(operations {{ registration {{ leaf: {}
        source {{ name: "in" }} target {{ cloud {{ buffer {{ handle: "{}" }} }} }} }} }})",
                                            leaf, handle)));
  };
  EXPECT_THAT(align(-1), is_error(Code::kInvalidArgument));
  EXPECT_EQ(backend_.store.quota().total(), (Amount{1, 36}));
  EXPECT_THAT(align(0.5), is_error(Code::kOk));
  const gpu::SurfaceOptions kept_as = gpu::RegistrationOptions{.leaf = 0.5}.target_surface();
  const auto surface = backend_.store.find(handle, Clock::now())->surface(kept_as);
  EXPECT_NE(surface, nullptr);
  EXPECT_THAT(align(0.5), is_error(Code::kOk));
  EXPECT_EQ(backend_.store.find(handle, Clock::now())->surface(kept_as), surface);
}

TEST_F(Frames, UnreadRepliesCountAgainstTheirClient) {
  const std::string echo = kInput + filter("", "in", 0, "mode: DELIVERY_MODE_INLINE");
  {
    const Answer unread[] = {run(echo), run(echo)};
    EXPECT_THAT(run(echo).error,
                Optional(is_error(Code::kResourceExhausted, "--client-reply-memory")));
  }
  EXPECT_FALSE(run(echo).error);
}

TEST_F(Frames, AfterTheDeviceFailsNothingRuns) {
  try {
    throw gpu::DeviceFailure("illegal address");
  } catch (...) {
    EXPECT_EQ(backend_.on_exception().code(), Code::kUnavailable);
  }
  EXPECT_TRUE(backend_.device_failed());
  EXPECT_THAT(run(kInput + filter("", "in", 0)).error,
              Optional(is_error(Code::kUnavailable, "illegal address")));
}

}  // namespace
}  // namespace pointserve::server
