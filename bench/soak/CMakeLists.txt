add_library(soak_plan plan.cpp)
target_link_libraries(soak_plan PUBLIC test_server_requests pointserve_io)

add_executable(pointserve-soak-client client_main.cpp)
target_link_libraries(pointserve-soak-client PRIVATE soak_plan pointserve_allocator)

add_executable(pointserve-soak main.cpp)
target_link_libraries(pointserve-soak PRIVATE soak_plan CLI11::CLI11)
add_dependencies(pointserve-soak pointserve-soak-client pointserve-server)
