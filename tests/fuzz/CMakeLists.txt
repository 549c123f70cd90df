# Every build compiles the targets, so that they keep up with the parsers. Only a build for libFuzzer
# links them; docs/files.md has the commands.
add_library(parser_targets OBJECT cloud_targets.cpp main.cpp other_targets.cpp)
target_link_libraries(parser_targets PUBLIC io_examples pointserve_safetensors pointserve_wire
                      PkgConfig::lzf)

if(POINTSERVE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(parser-fuzzer)
  target_link_libraries(parser-fuzzer PRIVATE parser_targets -fsanitize=fuzzer)
endif()
