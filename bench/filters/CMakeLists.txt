# PCL's own CMake package would also demand VTK and Qt.
pkg_check_modules(pcl QUIET IMPORTED_TARGET pcl_segmentation pcl_features pcl_filters)
if(pcl_FOUND)
  add_library(pcl_peer pcl_peer.cpp)
  target_link_libraries(pcl_peer PRIVATE PkgConfig::pcl)
else()
  add_library(pcl_peer no_pcl.cpp)
endif()
target_link_libraries(pcl_peer PUBLIC pointserve_engine)

add_executable(filter-bench main.cpp)
target_link_libraries(filter-bench PRIVATE pcl_peer pointserve_io pointserve_server)
