pointserve_test(engine_test
  SOURCES
    cloud/cloud_test.cpp
    engine_test.cpp
    filters/chain_test.cpp
    filters/motion_test.cpp
    filters/neighborhood_test.cpp
    filters/pcl_test.cpp
    filters/pointwise_test.cpp
    filters/voxel_grid_test.cpp
    host_cloud.cpp
    math/math_test.cpp
    primitives/sort_test.cpp
    registration/assessment_test.cpp
    registration/factors_test.cpp
    registration/fixture.cpp
    registration/registration_test.cpp
    runtime/memory_test.cpp
    search/nearest_test.cpp
    segmentation/segmentation_test.cpp
    sparse/inference_test.cpp
    sparse/layers_test.cpp
    sparse/networks.cpp
    sparse/reference.cpp
    tracking/depth_test.cpp
    tracking/odometry_test.cpp
  LIBRARIES pcl_peer pointserve_engine pointserve_io pointserve_sim Eigen3::Eigen)
# References must round as the engine does.
target_compile_options(engine_test PRIVATE -O1 -ffp-contract=off -Wno-sign-compare)

add_subdirectory(image)
