# A user's project, which knows only the installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(pointserve 0.1 REQUIRED)

# A shared library, as a ROS 2 component is.
add_library(sensor SHARED sensor.cpp)
target_link_libraries(sensor PRIVATE pointserve::client pointserve::allocator)

# The library has the main function.
file(TOUCH ${PROJECT_BINARY_DIR}/empty.cpp)
add_executable(consumer ${PROJECT_BINARY_DIR}/empty.cpp)
target_link_libraries(consumer PRIVATE sensor)
