add_library(image_test_support OBJECT ../engine_test.cpp ../host_cloud.cpp image_test.cpp)
target_link_libraries(image_test_support
  PUBLIC pointserve_engine pointserve_io pointserve_sim Eigen3::Eigen test_data GTest::gmock)
target_compile_options(image_test_support PUBLIC -O1 -ffp-contract=off -Wno-sign-compare)

add_library(read_table)
pointserve_kernel_sources(read_table read_table.cpp)
target_link_libraries(read_table PRIVATE pointserve_engine)

pointserve_test(image_test
  SOURCES features_test.cpp match_test.cpp
  LIBRARIES image_test_support read_table)

pointserve_test(opencv_test SOURCES opencv_test.cpp LIBRARIES image_test_support opencv_peer)
