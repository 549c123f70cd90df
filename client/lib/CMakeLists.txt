add_library(pointserve_client attachments.cpp channel.cpp child_process.cpp client.cpp error.cpp
            link.cpp options.cpp repeat.cpp
            frame_queue.cpp local_server.cpp pack_fields.cpp parts.cpp resident_cloud.cpp
            scoped_tracker.cpp shared_memory.cpp slow_requests.cpp stream.cpp)
target_link_libraries(pointserve_client PUBLIC pointserve_wire Threads::Threads
                      PRIVATE pointserve_access pointserve_io nlohmann_json::nlohmann_json PkgConfig::grpc)
