# find_package(pointserve) gives pointserve::client, pointserve::io and pointserve::allocator.
include(${CMAKE_CURRENT_LIST_DIR}/ClientDependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/pointserve-targets.cmake)
