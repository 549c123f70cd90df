cmake_minimum_required(VERSION 3.25)
project(pointserve VERSION 0.1.0 LANGUAGES CXX)

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)

include_directories(${PROJECT_SOURCE_DIR})

option(POINTSERVE_TESTS "Build the tests" ON)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(gpu)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(bench)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(POINTSERVE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
