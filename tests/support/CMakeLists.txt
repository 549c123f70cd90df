add_library(test_data data.cpp)
target_compile_definitions(test_data PRIVATE DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")

add_library(test_server_requests server_links.cpp server_requests.cpp)
target_link_libraries(test_server_requests PUBLIC pointserve_client PRIVATE pointserve_presets pointserve_sim)

add_library(test_server server_fixture.cpp server_network.cpp)
target_link_libraries(test_server PUBLIC test_server_requests pointserve_io GTest::gmock)
add_dependencies(test_server pointserve-server)
