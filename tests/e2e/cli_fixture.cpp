#include "tests/e2e/cli_fixture.hpp"

#include <fcntl.h>

#include "client/lib/error.hpp"
#include "common/io/file.hpp"

namespace pointserve::test {

Exit run_cli(const Arguments& arguments) {
  const Scratch folder;
  const auto create = [&](const char* name) {
    return FileDescriptor(::open((folder / name).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  };
  const client::ChildProcess process(client::sibling_program("pointserve"), arguments,
                                     create("output").get(), create("errors").get());
  return {process.wait(), io::read_file(folder / "output"), io::read_file(folder / "errors")};
}

nlohmann::json run_json(Arguments arguments) {
  arguments.emplace_back("--json");
  const Exit exit = run_cli(arguments);
  if (exit.status != 0) throw std::runtime_error(exit.errors);
  EXPECT_EQ(exit.errors, "");
  return nlohmann::json::parse(exit.output);
}

void expect_failure(const Exit& exit, const std::string& cause) {
  EXPECT_THAT(exit.status, ::testing::AnyOf(1, 2));
  EXPECT_EQ(exit.output, "");
  EXPECT_THAT(exit.errors, ::testing::HasSubstr(cause));
  EXPECT_EQ(std::ranges::count(exit.errors, '\n'), 1) << exit.errors;
}

void CliOnDevice::SetUp() {
  run_json({"model", "new", "second-kitti", folder_ / "models/second", "--random-weights"});
  try {
    server_.emplace(client::LocalServerOptions{
        .arguments = {"--device", GetParam(), "--models", folder_ / "models"}});
  } catch (const client::Error& error) {
    if (GetParam() == "cpu") throw;
    GTEST_SKIP() << "skipped: " << error.what();
  }
}

Arguments CliOnDevice::served(Arguments arguments) const {
  arguments.insert(arguments.begin(), {"--server", server_->address()});
  return arguments;
}

std::string CliOnDevice::simulate(const std::string& name, const Arguments& options) const {
  Arguments arguments{"simulate", "-o", folder_ / name, "--beams", "32", "--columns", "900"};
  arguments.insert(arguments.end(), options.begin(), options.end());
  run_json(arguments);
  return folder_ / name;
}

INSTANTIATE_TEST_SUITE_P(, CliOnDevice, ::testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace pointserve::test
