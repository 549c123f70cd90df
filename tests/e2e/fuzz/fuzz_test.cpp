// Random and malformed requests end in a status, and leave nothing behind. For a longer campaign,
// run it with other values of --gtest_random_seed.

#include "client/lib/channel.hpp"
#include "client/lib/parts.hpp"
#include "client/lib/resident_cloud.hpp"
#include "client/lib/shared_memory.hpp"
#include "client/lib/stream.hpp"
#include "common/local_socket.hpp"
#include "pointserve/v1/local.pb.h"
#include "pointserve/v1/service.pb.h"
#include "tests/e2e/fuzz/mutator.hpp"
#include "tests/e2e/fuzz/seeds.hpp"
#include "tests/support/server_fixture.hpp"

namespace pointserve::test {
namespace {

using client::Code;
using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int kRequestsForEachSeed = 20;

std::unique_ptr<Message> make(const Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

// Null if it has none.
const FieldDescriptor* field_of_type(const Descriptor* message, const Descriptor* type) {
  for (int i = 0; i < message->field_count(); ++i) {
    if (message->field(i)->message_type() == type) return message->field(i);
  }
  return nullptr;
}

// Without its points, which would fill the log.
std::string show(const Message& request) {
  const auto copy = make(request.GetDescriptor());
  copy->CopyFrom(request);
  client::for_each<v1::Buffer>(*copy, [](v1::Buffer& buffer) {
    if (buffer.has_data()) buffer.set_data(std::to_string(buffer.data().size()) + " bytes");
  });
  return copy->ShortDebugString().substr(0, 4000);
}

class Fuzz : public ServerTest {
 protected:
  void SetUp() override {
    ServerTest::SetUp();
    if (IsSkipped()) return;
    write_seed_files(folder_.path());
    start({"--models", folder_.path() / "models", "--maps", folder_.path() / "maps", "--lanes", "2",
           "--lane-memory", "32MiB", "--reserve-memory", "128MiB", "--reserve-staging", "64MiB",
           "--log-level", "error"});
    client_.emplace(server().address(), client::Options{.retry_for = {}});
    resident_ = client::ResidentCloud::upload(*client_, seed_cloud());
    seeds_ = seed_frames(resident_->handle());
    for (std::string& word : seed_words()) mutator_.learn(std::move(word));
  }

  // Valid requests of a type: whole frames if it holds one, operations if it is one, or else empty.
  std::vector<std::unique_ptr<Message>> seeds_of(const Descriptor* type) const {
    const FieldDescriptor* holder = field_of_type(type, v1::Frame::descriptor());
    const FieldDescriptor* kind = field_of_type(v1::Operation::descriptor(), type);
    std::vector<std::unique_ptr<Message>> seeds;
    for (const v1::Frame& frame : seeds_) {
      const v1::Operation& first = frame.operations(0);
      if (holder != nullptr) {
        Message& request = *seeds.emplace_back(make(type));
        request.GetReflection()->MutableMessage(&request, holder)->CopyFrom(frame);
      } else if (kind != nullptr && first.GetReflection()->HasField(first, kind)) {
        seeds.emplace_back(make(type))->CopyFrom(first.GetReflection()->GetMessage(first, kind));
      }
    }
    while (seeds.size() < 2) seeds.push_back(make(type));
    return seeds;
  }

  void mutate(Message& request) {
    do {
      mutator_.mutate(request);
    } while (mutator_.one_in(3));
    if (mutator_.one_in(2)) fit_buffers(request);
  }

  // Sends mutants of each seed, some of them corrupted as well, to `send(bytes)`.
  template <class Send>
  void for_each_mutant(const Descriptor* type, Send send) {
    for (const auto& seed : seeds_of(type)) {
      for (int i = 0; i < kRequestsForEachSeed && !HasFailure(); ++i) {
        const auto request = make(type);
        request->CopyFrom(*seed);
        mutate(*request);
        std::string bytes = request->SerializeAsString();
        while (mutator_.one_in(8)) mutator_.corrupt(bytes);
        if (request->ParseFromString(bytes)) note_state(*request);
        send(wire::Rope(std::move(bytes)));
        ASSERT_FALSE(HasFailure()) << show(*request);
      }
      restore(*seed);
    }
  }

  // A refusal must be the request's fault. A hang shows as a deadline, and a crash as unavailable.
  void expect_a_status(Code code, const std::string& message) {
    ++answers_[code];
    EXPECT_THAT(code,
                testing::AnyOf(Code::kOk, Code::kInvalidArgument, Code::kNotFound,
                               Code::kResourceExhausted, Code::kFailedPrecondition, Code::kAborted))
        << client::name_of(code) << ": " << message;
    EXPECT_EQ(code == Code::kOk, message.empty());
  }

  void expect_statuses(Message& reply) {
    client::for_each<v1::Outcome>(reply, [&](const v1::Outcome& outcome) {
      expect_a_status(static_cast<Code>(outcome.code()), outcome.message());
    });
    client::for_each<v1::OperationResult>(reply, [&](const v1::OperationResult& result) {
      if (!result.has_outcome()) ++answers_[Code::kOk];
    });
    note_state(reply);
  }

  void note_state(Message& message) {
    client::for_each<v1::Tracker>(message, [&](v1::Tracker& each) { trackers_.push_back(each); });
    client::for_each<v1::Buffer>(message, [&](const v1::Buffer& buffer) {
      if (buffer.has_handle()) handles_.push_back(buffer.handle());
    });
    client::for_each<v1::FrameResult>(message, [&](const v1::FrameResult& result) {
      for (const auto& [name, handle] : result.handles()) handles_.push_back(handle);
    });
  }

  // Releases what the mutants made, and puts back what the next seeds need.
  void restore(Message& seed) {
    if (HasFailure()) return;
    std::erase(handles_, resident_->handle());
    client_->release(std::exchange(handles_, {}));
    const v1::StatusResponse now = status();
    if (now.models().empty()) client_->load_model(kSeedModel);
    if (now.maps().empty()) client_->load_map(kSeedMap);
    client::for_each<v1::Frame>(seed, [&](v1::Frame& frame) {
      v1::FrameResult result = client_->run(frame);
      note_state(frame);
      note_state(result);
    });
  }

  void expect_depth_and_nothing_left() {
    if (HasFailure()) return;
    // Or the mutants would be testing only the first checks.
    EXPECT_GT(answers_[Code::kOk], answers_[Code::kInvalidArgument] / 4);
    EXPECT_GT(answers_[Code::kInvalidArgument], 0);
    client_->release(handles_);
    for (const v1::Tracker& tracker : trackers_) client_->release_tracker(tracker);
    resident_.reset();
    EXPECT_TRUE(eventually([&] { return holds_nothing(); })) << status().DebugString();
  }

  Mutator mutator_{static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed))};
  TemporaryFolder folder_;
  std::optional<client::Client> client_;
  std::optional<client::ResidentCloud> resident_;
  std::vector<v1::Frame> seeds_;

 private:
  std::map<Code, int> answers_;
  std::vector<std::string> handles_;
  std::vector<v1::Tracker> trackers_;
};
POINTSERVE_ON_EACH_DEVICE(Fuzz);

TEST_P(Fuzz, TheSeedsAreValidAndHaveEveryOperationAndStep) {
  std::set<int> operations;
  std::set<int> steps;
  for (v1::Frame& frame : seeds_) {
    EXPECT_NO_THROW(client::check(client_->run(frame))) << show(frame);
    for (const v1::Operation& each : frame.operations()) operations.insert(each.kind_case());
    client::for_each<v1::Step>(frame,
                               [&](const v1::Step& each) { steps.insert(each.kind_case()); });
  }
  EXPECT_THAT(operations,
              testing::SizeIs(v1::Operation::descriptor()->oneof_decl(0)->field_count()));
  EXPECT_THAT(steps, testing::SizeIs(v1::Step::descriptor()->field_count()));
}

TEST_P(Fuzz, EveryMethod) {
  const client::Link link(server().address(), {}, client::Link::Policy::kOneReplica);
  const auto& service = *v1::RunRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const std::string method(service.method(i)->name());
    SCOPED_TRACE(method);
    for_each_mutant(service.method(i)->input_type(), [&](const wire::Rope& request) {
      const auto reply = make(service.method(i)->output_type());
      const auto [error, pass] = link.call(client::method_path(method.c_str()), "fuzz", request,
                                           *reply, client::kDefaultTimeout);
      error ? expect_a_status(error->code(), error->what()) : expect_statuses(*reply);
    });
  }
  expect_depth_and_nothing_left();
}

TEST_P(Fuzz, FramesInFlightTogether) {
  std::vector<v1::StreamResponse> replies;
  {
    client::Stream stream(*client_,
                          [&](v1::StreamResponse reply) { replies.push_back(std::move(reply)); },
                          {.window = 8});
    for (int i = 0; i < 200; ++i) {
      v1::Frame frame = mutator_.pick(seeds_);
      frame.mutable_operations()->MergeFrom(mutator_.pick(seeds_).operations());
      if (mutator_.one_in(2)) mutate(frame);
      note_state(frame);
      stream.send(std::move(frame));
    }
    stream.flush();
  }
  for (v1::StreamResponse& reply : replies) expect_statuses(reply);
  expect_depth_and_nothing_left();
}

TEST_P(Fuzz, TheLocalSocket) {
  {
    wire::LocalSocket socket = wire::LocalSocket::connect(status().local_socket());
    socket.set_receive_timeout(client::kDefaultTimeout);
    for_each_mutant(v1::LocalRequest::descriptor(), [&](const wire::Rope& request) {
      socket.send(request);
      const std::optional<wire::Rope> bytes = socket.receive(wire::kMaxMessageBytes);
      v1::LocalResponse reply;
      ASSERT_TRUE(bytes && reply.ParseFromString(bytes->to_string()));
      expect_statuses(reply);
    });
  }
  expect_depth_and_nothing_left();
}

TEST_P(Fuzz, RegionsOfALease) {
  {
    const client::SharedMemory link(*client_);
    const client::Lease lease = link.lease(256 << 10);
    for (int i = 0; i < 400; ++i) {
      v1::Frame frame = mutator_.pick(seeds_);
      Message& request = *frame.mutable_operations(0);
      client::for_each<v1::FilterRequest>(request, [](v1::FilterRequest& filter) {
        filter.mutable_delivery()->set_mode(v1::DELIVERY_MODE_INLINE);
      });
      frame = lease.stage(frame);
      mutate(frame);
      note_state(frame);
      try {
        v1::FrameResult result = link.run(frame);
        expect_statuses(result);
      } catch (const client::Error& error) {
        expect_a_status(error.code(), error.what());
      }
      ASSERT_FALSE(HasFailure()) << show(frame);
    }
  }
  expect_depth_and_nothing_left();
}

}  // namespace
}  // namespace pointserve::test
