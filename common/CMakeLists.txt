add_subdirectory(io)

add_library(pointserve_safetensors safetensors.cpp)
target_link_libraries(pointserve_safetensors PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
add_library(pointserve_allocator allocator.cpp)
add_library(pointserve_spelling spelling.cpp)

add_library(pointserve_access access/address.cpp access/pem.cpp access/token_file.cpp)
target_link_libraries(pointserve_access PRIVATE pointserve_io fmt::fmt PkgConfig::crypto)

add_library(pointserve_wire local_socket.cpp wire/byte_buffer.cpp wire/codec.cpp wire/rope.cpp
                            wire/routes.cpp)
target_link_libraries(pointserve_wire PUBLIC pointserve_proto PRIVATE fmt::fmt PkgConfig::grpc)
