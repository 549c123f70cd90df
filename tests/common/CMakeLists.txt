pointserve_test(safetensors_test SOURCES safetensors_test.cpp LIBRARIES pointserve_safetensors)
pointserve_test(wire_test SOURCES local_socket_test.cpp wire/codec_test.cpp
                LIBRARIES pointserve_wire PkgConfig::grpc)

add_library(io_examples io/examples.cpp)
target_link_libraries(io_examples PUBLIC pointserve_io)

pointserve_test(io_test
  SOURCES io/arrays_test.cpp io/cloud_file_test.cpp io/samples_test.cpp
          io/image_file_test.cpp io/records_test.cpp io/table_test.cpp
  LIBRARIES io_examples pointserve_sim)
