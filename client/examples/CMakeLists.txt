add_executable(sensor-example sensor.cpp)
target_link_libraries(sensor-example PRIVATE pointserve_client pointserve_allocator)
