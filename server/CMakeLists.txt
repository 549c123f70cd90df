# Admission, lanes, quotas and the store. It uses neither gRPC nor protobuf, and none of oneTBB's
# threads, so that its tests can run under the thread sanitizer.
add_library(pointserve_server_core
  core/error.cpp
  core/lane_history.cpp
  core/leases.cpp
  core/pool.cpp
  core/quota.cpp
  core/resident.cpp
  core/resident_store.cpp
  core/scheduler.cpp
  core/serial_worker.cpp
  core/text.cpp)
target_link_libraries(pointserve_server_core PUBLIC pointserve_engine fmt::fmt Threads::Threads)

add_library(pointserve_server
  access/gate.cpp
  access/rereader.cpp
  access/review.cpp
  access/tls_files.cpp
  access/tokens.cpp
  backend.cpp
  config_file/config_file.cpp
  config_file/message_table.cpp
  config_file/toml.cpp
  config_file/warm_table.cpp
  flags.cpp
  frame/bulk_copy.cpp
  frame/caller.cpp
  frame/convert.cpp
  frame/frame_plan.cpp
  frame/frame_record.cpp
  frame/image_inputs.cpp
  frame/inputs.cpp
  frame/outlet.cpp
  frame/parcel.cpp
  frame/submit.cpp
  frame/tensors.cpp
  library_logs.cpp
  life_cycle.cpp
  local/connection.cpp
  local/local_server.cpp
  local/socket_file.cpp
  log.cpp
  maps/maps.cpp
  memory_budget.cpp
  metrics.cpp
  metrics_server.cpp
  models/model_folder.cpp
  models/models.cpp
  numbers.cpp
  operations/detection.cpp
  operations/filter.cpp
  operations/inference.cpp
  operations/matching.cpp
  operations/operation.cpp
  operations/registration.cpp
  operations/registration_messages.cpp
  operations/search.cpp
  operations/steps.cpp
  operations/tracking.cpp
  plain_call.cpp
  rpc/call.cpp
  rpc/credentials.cpp
  rpc/health_server.cpp
  rpc/listen.cpp
  rpc/plain_credentials.cpp
  rpc/rpc_server.cpp
  rpc/service.cpp
  rpc/stream_call.cpp
  rpc/unary_call.cpp
  slow_requests.cpp
  systemd.cpp
  tracking/trackers.cpp
  warm/configured.cpp
  warm/samples.cpp
  warm/usual.cpp
  warm/warm_up.cpp)
set_source_files_properties(backend.cpp flags.cpp PROPERTIES
                            COMPILE_DEFINITIONS POINTSERVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(pointserve_server
  PUBLIC pointserve_server_core pointserve_wire
  PRIVATE pointserve_io pointserve_safetensors pointserve_service ${GRPC_REFLECTION} CLI11::CLI11
          PkgConfig::prometheus spdlog::spdlog nlohmann_json::nlohmann_json
          pointserve_spelling tomlplusplus::tomlplusplus pointserve_access PkgConfig::crypto TBB::tbb)
if(grpc_VERSION VERSION_GREATER_EQUAL 1.65)
  pkg_check_modules(abseil_log REQUIRED IMPORTED_TARGET absl_log_initialize absl_log_sink_registry)
  target_link_libraries(pointserve_server PRIVATE PkgConfig::abseil_log)
  set_source_files_properties(library_logs.cpp PROPERTIES
                              COMPILE_DEFINITIONS POINTSERVE_GRPC_USES_ABSEIL_LOG)
endif()

add_executable(pointserve-server main.cpp)
target_link_libraries(pointserve-server PRIVATE pointserve_server pointserve_allocator
                                                nlohmann_json::nlohmann_json)
