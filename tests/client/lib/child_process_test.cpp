#include "client/lib/child_process.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "client/lib/error.hpp"
#include "client/lib/local_server.hpp"

namespace pointserve::client {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(ChildProcess, PassesArgumentsAsTheyAreAndReportsTheExitStatus) {
  const ChildProcess child("/bin/sh", {"-c", "test \"$0\" = 'a $b;' && exit 3", "a $b;"});
  EXPECT_EQ(child.wait(), 3);
}

TEST(ChildProcess, OutlivesTheThreadThatStartedIt) {
  std::optional<ChildProcess> child;
  std::thread([&] { child.emplace("/bin/sleep", std::vector<std::string>{"60"}); }).join();
  EXPECT_FALSE(child->ends_within(std::chrono::milliseconds(50)));
  child->signal(SIGTERM);
  EXPECT_EQ(child->wait(), 128 + SIGTERM);
}

TEST(ChildProcess, EndsWithThisProcess) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::pipe(ends.data()), 0);
  const FileDescriptor output(ends[0]);
  const auto start_and_die = [&] {
    const ChildProcess child("/bin/sh", {"-c", "echo started; exec sleep 600"}, ends[1]);
    char first = 0;
    ::_exit(::read(output.get(), &first, 1));
  };
  EXPECT_EXIT(start_and_die(), testing::ExitedWithCode(1), "");
  ::close(ends[1]);

  // The pipe closes only when the orphan has ended.
  std::string rest;
  for (char next = 0; ::read(output.get(), &next, 1) == 1;) rest += next;
  EXPECT_EQ(rest, "tarted\n");
}

TEST(LocalServer, SaysWhyTheServerDidNotStart) {
  EXPECT_THAT([] { LocalServer({.program = "/missing/server"}); },
              ThrowsMessage<std::system_error>(HasSubstr("cannot run /missing/server")));
  EXPECT_THAT([] { LocalServer({.program = "/bin/false"}); },
              ThrowsMessage<Error>(HasSubstr("exit status 1")));
}

}  // namespace
}  // namespace pointserve::client
