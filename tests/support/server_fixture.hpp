#pragma once

#include <gmock/gmock.h>

#include <optional>

#include "client/lib/client.hpp"
#include "client/lib/local_server.hpp"
#include "tests/support/server_network.hpp"
#include "tests/support/server_requests.hpp"
#include "tests/support/server_state.hpp"

namespace pointserve::test {

// A test against the real pointserve-server, on the device that is its parameter.
class ServerTest : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;
  // Expects the server to exit cleanly, which under a sanitizer also means without findings.
  void TearDown() override;

  // Starts the server, in place of any that is running, and at the same address.
  void start(std::vector<std::string> flags = {});
  void start_with_model();
  // Not the default, as the HTTP library takes two seconds to stop.
  void start_with_metrics(std::vector<std::string> flags = {});
  void stop();
  void crash();

  client::LocalServer& server() { return *server_; }
  // On a new connection, which to the server is a new client.
  client::Client connect() const { return client::Client(address_); }
  v1::StatusResponse status() const { return observer_->status(); }
  Metrics metrics() const { return Metrics(server_->metrics_address()); }

  bool holds_nothing() const { return is_idle(status()); }

 private:
  TemporaryFolder models_;
  std::string address_ = "127.0.0.1:0";
  std::string metrics_ = "off";
  std::optional<client::LocalServer> server_;
  std::optional<client::Client> observer_;
};

#define POINTSERVE_ON_EACH_DEVICE(Suite)                                \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& device) { return device.param; })

// What pass_through() must give, by a plain loop.
std::string points_from(const v1::PointCloud& cloud, const std::string& field, double min);

// The bytes of the cloud that an operation gave.
const std::string& points_of(const v1::FrameResult& result, int operation = 0);

// Matches a function that throws client::Error.
inline auto FailsWith(client::Code code, const std::string& words = "") {
  return testing::Throws<client::Error>(
      testing::AllOf(testing::Property("code", &client::Error::code, code),
                     testing::Property("what", &client::Error::what, testing::HasSubstr(words))));
}

}  // namespace pointserve::test
