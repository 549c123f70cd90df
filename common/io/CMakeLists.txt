add_library(pointserve_io
  bulk.cpp file.cpp image_file.cpp matrix.cpp npy.cpp npy_header.cpp scalar.cpp text.cpp
  cloud.cpp cloud_file.cpp columns.cpp conventions.cpp deskew_mark.cpp float32.cpp
  format_table.cpp text_rows.cpp
  bin.cpp las.cpp las_records.cpp lzf.cpp npy_cloud.cpp pcd_read.cpp pcd_write.cpp ply_read.cpp
  ply_write.cpp point_cloud2.cpp
  axis_names.cpp table_cells.cpp table_header.cpp table_layout.cpp table_read.cpp table_types.cpp
  table_write.cpp)
target_link_libraries(pointserve_io
  PUBLIC pointserve_proto fmt::fmt
  PRIVATE FastFloat::fast_float PkgConfig::lzf PkgConfig::jpeg PNG::PNG Threads::Threads)
