if(POINTSERVE_TESTS)
  add_subdirectory(filters)
  add_subdirectory(soak)
endif()
