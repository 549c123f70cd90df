pointserve_test(io_test
  SOURCES io/arrays_test.cpp io/cloud_file_test.cpp io/samples_test.cpp sim/lidar_test.cpp
  LIBRARIES pointserve_sim)
