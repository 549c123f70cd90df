include(${CMAKE_CURRENT_LIST_DIR}/ClientDependencies.cmake)

find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(spdlog REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)

pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-pull)
find_library(GRPC_REFLECTION grpc++_reflection REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
# Not by pkg-config, which would demand the headers of X11 too.
find_path(CAIRO_INCLUDE cairo.h PATH_SUFFIXES cairo REQUIRED)
find_library(CAIRO cairo REQUIRED)

# For tests and benchmarks, if present. Debian's packages of single modules have no CMake files.
add_library(opencv_peer INTERFACE)
find_path(OPENCV_INCLUDE opencv2/features2d.hpp PATH_SUFFIXES opencv4)
if(OPENCV_INCLUDE)
  target_compile_definitions(opencv_peer INTERFACE POINTSERVE_HAS_OPENCV)
  target_include_directories(opencv_peer SYSTEM INTERFACE ${OPENCV_INCLUDE})
  target_link_libraries(opencv_peer INTERFACE opencv_features2d opencv_imgproc opencv_core)
endif()
