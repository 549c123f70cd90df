add_library(pointserve_engine
  cloud/field_names.cpp
  cloud/layout.cpp
  cloud/normal_columns.cpp
  cloud/scan_time.cpp
  cloud/subset.cpp
  filters/host/rule_blocks.cpp
  image/host/corners.cpp
  image/host/describe.cpp
  image/host/nearest_descriptors.cpp
  image/orb_pattern.cpp
  math/rigid.cpp
  registration/indexed_map.cpp
  registration/options.cpp
  registration/report.cpp
  runtime/arena.cpp
  runtime/count.cpp
  runtime/device.cpp
  runtime/error.cpp
  runtime/executor.cpp
  runtime/host/host_device.cpp
  runtime/host/parallel.cpp
  runtime/lookup_table.cpp
  runtime/program.cpp
  runtime/reserve.cpp
  runtime/tracks.cpp
  search/host/search.cpp
  sparse/calibration.cpp
  sparse/checks.cpp
  sparse/grid.cpp
  sparse/host/convolve.cpp
  sparse/inference.cpp
  sparse/network.cpp
  sparse/weights.cpp
  tracking/depth_tracker.cpp
  tracking/motion_model.cpp
  tracking/odometry.cpp)
target_link_libraries(pointserve_engine PRIVATE Eigen3::Eigen fmt::fmt TBB::tbb Threads::Threads)
# Features decide no membership, so their sums may use fused multiply-adds.
set_source_files_properties(sparse/host/convolve.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)

# Adds files that call primitives. They are C++ without a toolkit, and CUDA with one.
function(pointserve_kernel_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  if(POINTSERVE_HAS_CUDA)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CUDA)
  endif()
  # Without fused multiply-adds, both executors round alike and so keep the same points.
  set(host_flags -O3 -ffp-contract=off -fno-math-errno -fno-trapping-math)
  list(JOIN host_flags "," joined)
  # fmt 9 turns constexpr off for nvcc, which its own C++20 checks then need.
  set(cuda_flags -DFMT_USE_CONSTEXPR=1 --fmad=false --expt-relaxed-constexpr -Werror=cross-execution-space-call
                 -Xcompiler=${joined},-Wall)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${host_flags}>"
                                           "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

file(GLOB steps CONFIGURE_DEPENDS filters/*.cpp segmentation/*.cpp)
pointserve_kernel_sources(pointserve_engine
  ${steps}
  cloud/cloud.cpp
  cloud/convert.cpp
  cloud/depth_image.cpp
  image/features.cpp
  image/image.cpp
  image/match.cpp
  image/pyramid.cpp
  image/ranking.cpp
  primitives/groups.cpp
  primitives/sort.cpp
  registration/assessment.cpp
  registration/cells.cpp
  registration/depth_pyramid.cpp
  registration/projective.cpp
  registration/registration.cpp
  registration/surface.cpp
  search/cell_groups.cpp
  search/curve_order.cpp
  search/nearest.cpp
  search/point_tree.cpp
  search/query.cpp
  sparse/features.cpp
  sparse/layers.cpp
  sparse/sites.cpp
  sparse/voxelize.cpp
  sparse/voxels.cpp
  tracking/local_map.cpp)

if(POINTSERVE_HAS_CUDA)
  target_sources(pointserve_engine PRIVATE
    runtime/cuda/copy.cu
    runtime/cuda/cuda_device.cpp
    runtime/cuda/cuda_executor.cpp
    runtime/cuda/graph_cache.cpp
    runtime/cuda/player.cu
    sparse/cuda/convolve.cu)
  target_compile_definitions(pointserve_engine PUBLIC POINTSERVE_HAS_CUDA)
  target_link_libraries(pointserve_engine PRIVATE CUDA::cudart_static)
endif()
