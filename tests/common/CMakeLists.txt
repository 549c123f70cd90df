pointserve_test(safetensors_test SOURCES safetensors_test.cpp LIBRARIES pointserve_safetensors)
pointserve_test(wire_test SOURCES local_socket_test.cpp wire/codec_test.cpp
                LIBRARIES pointserve_wire PkgConfig::grpc)
