# These are the tests for the thread sanitizer.
pointserve_test(server_core_test
  SOURCES core/error_test.cpp core/lane_history_test.cpp core/leases_test.cpp
          core/resident_store_test.cpp core/scheduler_test.cpp
  LIBRARIES pointserve_server_core)

pointserve_test(server_test
  SOURCES config_file_test.cpp flags_test.cpp frame/bulk_copy_test.cpp frame/submit_test.cpp
          log_test.cpp memory_budget_test.cpp models/models_test.cpp slow_requests_test.cpp
  LIBRARIES pointserve_server pointserve_safetensors)
