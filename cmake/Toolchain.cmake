option(POINTSERVE_CUDA "Build the CUDA executor if a toolkit is found" ON)
option(POINTSERVE_WERROR "Treat warnings as errors" OFF)
set(POINTSERVE_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${POINTSERVE_WERROR})

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")

if(POINTSERVE_SANITIZE)
  add_compile_options(-fsanitize=${POINTSERVE_SANITIZE} -fno-omit-frame-pointer -g1 -O1)
  add_link_options(-fsanitize=${POINTSERVE_SANITIZE})
endif()

# Code for 8.0 also runs on 8.6 and 8.9. The driver compiles 9.0's PTX for any later GPU not listed.
function(pointserve_default_architectures result)
  set(list 75-real 80-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND list 120-real)  # GeForce RTX 50 and RTX PRO Blackwell
  endif()
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    list(APPEND list 87-real)  # Jetson Orin
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13.0)
      list(APPEND list 110-real)  # Jetson Thor
    endif()
  endif()
  set(${result} ${list} PARENT_SCOPE)
endfunction()

set(POINTSERVE_HAS_CUDA OFF)
if(POINTSERVE_CUDA AND NOT POINTSERVE_SANITIZE)
  find_package(CUDAToolkit 12.6 QUIET)
  if(CUDAToolkit_FOUND)
    set(POINTSERVE_HAS_CUDA ON)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
    pointserve_default_architectures(architectures)
    set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "GPUs to compile for")
    set(CMAKE_CUDA_STANDARD 20)
    enable_language(CUDA)
    set(CMAKE_CUDA_EXTENSIONS OFF)
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)  # Debian 12's CMake 3.25.1 lacks it.
  endif()
endif()
message(STATUS "CUDA executor: ${POINTSERVE_HAS_CUDA}")
