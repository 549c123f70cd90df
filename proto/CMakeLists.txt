file(GLOB protos CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} pointserve/v1/*.proto)
set(out ${CMAKE_CURRENT_BINARY_DIR})

list(TRANSFORM protos REPLACE "(.*)\\.proto" "${out}/\\1.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM protos REPLACE "(.*)\\.proto" "${out}/\\1.pb.h" OUTPUT_VARIABLE message_headers)
set(service ${out}/pointserve/v1/service.grpc.pb)

# The descriptor set keeps the comments, from which the command line takes its help.
add_custom_command(
  OUTPUT ${message_sources} ${message_headers} ${service}.cc ${service}.h ${out}/descriptors.binpb
  COMMAND protobuf::protoc --cpp_out=${out} --descriptor_set_out=${out}/descriptors.binpb
          --include_source_info --include_imports ${protos}
  COMMAND protobuf::protoc --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          pointserve/v1/service.proto
  DEPENDS ${protos}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(pointserve_proto ${message_sources})
target_include_directories(pointserve_proto SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
target_link_libraries(pointserve_proto PUBLIC protobuf::libprotobuf)

add_library(pointserve_service ${service}.cc)
target_link_libraries(pointserve_service PUBLIC pointserve_proto PkgConfig::grpc)

foreach(generated pointserve_proto pointserve_service)
  target_compile_options(${generated} PRIVATE -w)
endforeach()
