if(POINTSERVE_TESTS)
  add_subdirectory(soak)
endif()
