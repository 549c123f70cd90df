pointserve_test(cli_e2e_test
  SOURCES cli_answers_test.cpp cli_fixture.cpp cli_tracking_test.cpp cli_usage_test.cpp front_end_test.cpp
  LIBRARIES pointserve_client pointserve_sim nlohmann_json::nlohmann_json)
add_dependencies(cli_e2e_test pointserve pointserve-server)
pointserve_test(serving_test
  SOURCES frames_test.cpp limits_test.cpp models_test.cpp overload_test.cpp programs_test.cpp
          resident_test.cpp shared_memory_test.cpp stream_test.cpp tracking_test.cpp
          fuzz/fuzz_test.cpp fuzz/mutator.cpp fuzz/seeds.cpp
  LIBRARIES test_server pointserve_safetensors nlohmann_json::nlohmann_json)
add_dependencies(serving_test pointserve sensor-example)
pointserve_test(operating_test
  SOURCES cli_fixture.cpp life_cycle_test.cpp observing_test.cpp
  LIBRARIES test_server nlohmann_json::nlohmann_json)
add_dependencies(operating_test pointserve)
if(POINTSERVE_HAS_CUDA)
  add_executable(poisonable-server poison.cu ${PROJECT_SOURCE_DIR}/server/main.cpp)
  target_link_libraries(poisonable-server PRIVATE pointserve_server pointserve_allocator
                                                  nlohmann_json::nlohmann_json)
  add_dependencies(operating_test poisonable-server)
endif()
pointserve_test(features_e2e_test
  SOURCES cli_fixture.cpp constant_memory_test.cpp features_test.cpp
  LIBRARIES test_server nlohmann_json::nlohmann_json)
target_compile_definitions(features_e2e_test PRIVATE $<$<BOOL:${POINTSERVE_HAS_CUDA}>:POINTSERVE_HAS_CUDA>)
add_dependencies(features_e2e_test pointserve)
if(POINTSERVE_HAS_CUDA)
  add_dependencies(features_e2e_test table-reads)
endif()
