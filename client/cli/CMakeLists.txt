add_library(pointserve_presets backbone_builder.cpp backbones.cpp presets.cpp)
target_link_libraries(pointserve_presets PUBLIC pointserve_io pointserve_safetensors)

set(descriptors ${PROJECT_BINARY_DIR}/proto/descriptors.binpb)
set_source_files_properties(descriptors.cpp PROPERTIES
  COMPILE_DEFINITIONS DESCRIPTOR_SET="${descriptors}" OBJECT_DEPENDS ${descriptors})

add_library(pointserve_cli
  access_options.cpp
  descriptors.cpp message_options.cpp report.cpp request_commands.cpp requests.cpp session.cpp
  feature_requests.cpp infer_request.cpp request_parts.cpp text_output.cpp tool_commands.cpp
  batch.cpp file_commands.cpp output_file.cpp
  help.cpp misuse.cpp pictures.cpp plot_command.cpp
  input_file.cpp slow_command.cpp tracking.cpp tracking_commands.cpp
  bench/command.cpp bench/load.cpp bench/sensor.cpp bench/summary.cpp)
target_link_libraries(pointserve_cli PUBLIC
  pointserve_client pointserve_plot pointserve_spelling
  pointserve_presets pointserve_sim CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(pointserve main.cpp)
target_compile_definitions(pointserve PRIVATE POINTSERVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(pointserve PRIVATE pointserve_allocator pointserve_cli)
