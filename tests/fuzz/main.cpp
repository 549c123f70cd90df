// parser-fuzzer PARSER [LIBFUZZER'S FLAGS]
// PARSER is also the folder of the corpus, which is made and seeded in the working directory.

#include <cstdint>
#include <filesystem>

#include "common/io/file.hpp"
#include "tests/fuzz/target.hpp"

namespace {

pointserve::fuzz::Target chosen;

}  // namespace

extern "C" const char* __ubsan_default_options() {
  return "halt_on_error=1:print_stacktrace=1";
}

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  pointserve::fuzz::Targets targets = pointserve::fuzz::cloud_targets();
  targets.merge(pointserve::fuzz::other_targets());
  const auto found = targets.find(*argc > 1 ? (*argv)[1] : "");
  if (found == targets.end()) {
    std::fputs("The first argument must be one of:\n", stderr);
    for (const auto& target : targets) std::fprintf(stderr, "  %s\n", target.first.c_str());
    std::exit(2);
  }
  chosen = found->second;

  const std::filesystem::path corpus = found->first;
  std::filesystem::create_directories(corpus);
  for (size_t i = 0; i < chosen.seeds.size(); ++i) {
    pointserve::io::write_file(corpus / ("seed-" + std::to_string(i)), chosen.seeds[i]);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen.run(std::string(data, data + size));
  return 0;
}
