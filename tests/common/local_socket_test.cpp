#include "common/local_socket.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>
#include <future>
#include <numeric>
#include <thread>

namespace pointserve::wire {
namespace {

class LocalSocketTest : public testing::Test {
 protected:
  const std::string address_ = "@pointserve-test-" + std::to_string(::getpid());
  LocalListener listener_{address_};
  std::optional<LocalSocket> client_ = LocalSocket::connect(address_);
  LocalSocket server_ = *listener_.accept();
};

TEST_F(LocalSocketTest, CarriesMessagesOfAnySizeAndNumberOfPieces) {
  std::string large(3'000'000, '\0');
  std::iota(large.begin(), large.end(), 0);
  Rope pieces;
  for (std::size_t i = 0; i < large.size(); i += 1000) {
    pieces.append(std::as_bytes(std::span(large).subspan(i, 1000)));
  }
  const std::jthread sender([&] {
    for (const Rope& message : {Rope(), pieces, Rope("end")}) client_->send(message);
    client_.reset();
  });

  EXPECT_EQ(server_.receive(large.size())->to_string(), "");
  EXPECT_TRUE(server_.receive(large.size())->to_string() == large);
  EXPECT_EQ(server_.receive(large.size())->to_string(), "end");
  EXPECT_FALSE(server_.receive(large.size()));
  EXPECT_TRUE(server_.peer_hung_up());
}

TEST_F(LocalSocketTest, PassesADescriptorWithItsOwnMessageAndOnlyIfAskedFor) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe2(ends.data(), O_NONBLOCK), 0);
  const FileDescriptor reader(ends[0]);
  server_.send(Rope("plain"));
  server_.send(Rope("unwanted"), ends[1]);
  server_.send(Rope("wanted"), FileDescriptor(ends[1]).get());

  FileDescriptor writer;
  client_->receive(100, &writer);
  EXPECT_FALSE(writer);
  client_->receive(100);
  client_->receive(100, &writer);
  ASSERT_EQ(::write(writer.get(), "x", 1), 1);
  writer = {};

  char byte = 0;
  EXPECT_EQ(::read(reader.get(), &byte, 1), 1);
  EXPECT_EQ(::read(reader.get(), &byte, 1), 0) << "a copy of the descriptor is still open";
}

TEST_F(LocalSocketTest, RefusesAMessageAboveTheLimit) {
  client_->send(Rope("12345"));
  EXPECT_THROW(server_.receive(4), TooLarge);
}

TEST_F(LocalSocketTest, AStalledTransferTimesOut) {
  client_->set_receive_timeout(std::chrono::milliseconds(1));
  EXPECT_THROW(client_->receive(100), std::system_error);
  client_->set_send_timeout(std::chrono::milliseconds(1));
  EXPECT_THROW(client_->send(Rope(std::string(32 << 20, 'x'))), std::system_error);

  client_.reset();
  EXPECT_FALSE(server_.receive(32 << 20)) << "half a message was taken for a whole one";
}

TEST_F(LocalSocketTest, SendingToAPeerThatHasGoneThrowsAndRaisesNoSignal) {
  client_.reset();
  EXPECT_THROW(server_.send(Rope("late")), std::system_error);
}

TEST_F(LocalSocketTest, ShutdownEndsBlockedCalls) {
  auto received = std::async(std::launch::async, [&] { return server_.receive(100); });
  auto accepted = std::async(std::launch::async, [&] { return listener_.accept(); });
  server_.shutdown();
  listener_.shutdown();
  EXPECT_FALSE(received.get());
  EXPECT_FALSE(accepted.get());
}

TEST_F(LocalSocketTest, KnowsItsPeer) {
  EXPECT_EQ(client_->peer().pid, ::getpid());
  EXPECT_EQ(server_.peer().uid, ::geteuid());
  EXPECT_FALSE(server_.peer_hung_up());
}

TEST_F(LocalSocketTest, RefusesAnAddressThatIsTakenOrTooLong) {
  EXPECT_THROW(LocalListener{address_}, std::system_error);
  EXPECT_THROW(LocalListener{"@" + std::string(200, 'x')}, std::system_error);
}

}  // namespace
}  // namespace pointserve::wire
