add_library(test_data data.cpp)
target_compile_definitions(test_data PRIVATE DEFAULT_TEST_DATA="${PROJECT_SOURCE_DIR}/../shared/data")
