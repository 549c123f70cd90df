add_library(pointserve_sim drive.cpp lidar.cpp scene.cpp)
target_link_libraries(pointserve_sim PUBLIC pointserve_io PRIVATE Eigen3::Eigen)
