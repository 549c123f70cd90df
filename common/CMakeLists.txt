add_library(pointserve_safetensors safetensors.cpp)
target_link_libraries(pointserve_safetensors PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
