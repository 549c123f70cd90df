add_library(pointserve_presets backbone_builder.cpp backbones.cpp presets.cpp)
target_link_libraries(pointserve_presets PUBLIC pointserve_io pointserve_safetensors)

set(descriptors ${PROJECT_BINARY_DIR}/proto/descriptors.binpb)
set_source_files_properties(descriptors.cpp PROPERTIES
  COMPILE_DEFINITIONS DESCRIPTOR_SET="${descriptors}" OBJECT_DEPENDS ${descriptors})

add_library(pointserve_cli
  cloud_commands.cpp request_commands.cpp server_commands.cpp simulate_command.cpp slow_command.cpp
  tracking_commands.cpp
  descriptors.cpp help.cpp message_options.cpp misuse.cpp options.cpp
  batch.cpp feature_requests.cpp file_commands.cpp infer_request.cpp request_parts.cpp requests.cpp
  frame_order.cpp input_file.cpp output_file.cpp pictures.cpp session.cpp tracking.cpp
  message_report.cpp report.cpp
  bench/command.cpp bench/load.cpp bench/sensor.cpp bench/summary.cpp)
target_link_libraries(pointserve_cli PUBLIC
  pointserve_client pointserve_plot pointserve_spelling
  pointserve_presets pointserve_sim CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(pointserve main.cpp)
target_compile_definitions(pointserve PRIVATE POINTSERVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(pointserve PRIVATE pointserve_allocator pointserve_cli)
