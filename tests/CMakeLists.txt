find_package(GTest REQUIRED)
include(GoogleTest)

# pointserve_test(NAME SOURCES file... LIBRARIES target...)
function(pointserve_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} test_data GTest::gmock_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 300 LABELS ${name})
endfunction()

add_subdirectory(support)
add_subdirectory(common)
add_subdirectory(gpu)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(e2e)
add_subdirectory(fuzz)
