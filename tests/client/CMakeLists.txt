pointserve_test(client_test
  SOURCES lib/child_process_test.cpp lib/frame_queue_test.cpp lib/pack_fields_test.cpp
  LIBRARIES pointserve_client)
pointserve_test(cli_test
  SOURCES cli/commands_test.cpp cli/frame_order_test.cpp cli/presets_test.cpp cli/report_test.cpp
          cli/slow_command_test.cpp
  LIBRARIES pointserve_cli)
pointserve_test(bench_test SOURCES cli/bench_summary_test.cpp LIBRARIES pointserve_cli)

pointserve_test(sim_test SOURCES sim/lidar_test.cpp LIBRARIES pointserve_io pointserve_sim)
