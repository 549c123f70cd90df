pointserve_test(cli_e2e_test
  SOURCES cli_answers_test.cpp cli_fixture.cpp cli_usage_test.cpp
  LIBRARIES pointserve_client pointserve_sim nlohmann_json::nlohmann_json)
add_dependencies(cli_e2e_test pointserve pointserve-server)
