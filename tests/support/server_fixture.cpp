#include "tests/support/server_fixture.hpp"

#include <csignal>

#include "common/io/cloud.hpp"

namespace pointserve::test {
namespace {

// Empty if it starts.
const std::string& why_no_cuda_server() {
  static const std::string reason = []() -> std::string {
    try {
      const client::LocalServer server({.arguments = {"--device", "cuda"}});
      return {};
    } catch (const client::Error& error) {
      return error.what();
    }
  }();
  return reason;
}

}  // namespace

void ServerTest::SetUp() {
  if (GetParam() == std::string_view("cuda") && !why_no_cuda_server().empty()) {
    GTEST_SKIP() << "skipped: " << why_no_cuda_server();
  }
}

void ServerTest::TearDown() {
  stop();
}

void ServerTest::start(std::vector<std::string> flags) {
  stop();
  flags.insert(flags.end(), {"--device", GetParam()});
  server_.emplace(client::LocalServerOptions{flags, address_, metrics_});
  address_ = server_->address();
  observer_ = connect();
}

void ServerTest::start_with_model() {
  write_test_model(models_.path());
  start({"--models", models_.path()});
}

void ServerTest::start_with_metrics(std::vector<std::string> flags) {
  metrics_ = "127.0.0.1:0";
  start(std::move(flags));
}

void ServerTest::stop() {
  if (!server_) return;
  observer_.reset();
  EXPECT_EQ(server_->stop(), 0);
  if (HasFailure()) std::cerr << "The server's log:\n" << server_->log();
  server_.reset();
}

void ServerTest::crash() {
  server_->process().signal(SIGKILL);
  server_.reset();
}

std::string points_from(const v1::PointCloud& cloud, const std::string& field, double min) {
  const io::CloudView view(cloud);
  const v1::PointField& tested = io::find_field(cloud, field);
  std::string kept;
  for (std::size_t i = 0; i < view.size(); ++i) {
    if (view.value(i, tested) >= min) kept.append(view.point(i), cloud.point_step());
  }
  return kept;
}

const std::string& points_of(const v1::FrameResult& result, int operation) {
  client::check(result.results().at(operation).outcome());
  return result.results(operation).filter().cloud().buffer().data();
}

}  // namespace pointserve::test
