pointserve_test(safetensors_test SOURCES safetensors_test.cpp LIBRARIES pointserve_safetensors)
pointserve_test(wire_test SOURCES local_socket_test.cpp wire/codec_test.cpp
                LIBRARIES pointserve_wire PkgConfig::grpc)

pointserve_test(io_test
  SOURCES io/arrays_test.cpp io/cloud_file_test.cpp io/samples_test.cpp
          io/image_file_test.cpp
  LIBRARIES pointserve_sim)
