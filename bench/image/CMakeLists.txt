add_executable(table-reads main.cpp)
target_link_libraries(table-reads PRIVATE pointserve_engine pointserve_io)
pointserve_kernel_sources(table-reads table_reads.cu)
