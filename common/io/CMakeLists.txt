add_library(pointserve_io
  bin.cpp cloud.cpp cloud_file.cpp file.cpp matrix.cpp npy.cpp pcd_read.cpp pcd_write.cpp ply.cpp
  image_file.cpp scalar.cpp text.cpp)
target_link_libraries(pointserve_io
  PUBLIC pointserve_proto fmt::fmt
  PRIVATE FastFloat::fast_float PkgConfig::lzf PkgConfig::jpeg PNG::PNG)
