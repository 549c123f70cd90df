# `cmake --install` has the components `programs`, `service`, and `library` for the C++ client.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Libraries from outside the system, such as conda's, must still be found after installing.
set_target_properties(pointserve pointserve-server PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS pointserve pointserve-server COMPONENT programs)
install(FILES LICENSE NOTICE TYPE DOC COMPONENT programs)

# systemd reads lib/ under /usr and /usr/local, whatever the folder for libraries is called.
set(units lib/systemd/system)
foreach(name pointserve.service pointserve@.service)
  install(FILES deploy/systemd/pointserve.service RENAME ${name} DESTINATION ${units}
          COMPONENT service)
endforeach()
install(FILES deploy/systemd/one-gpu.conf DESTINATION ${units}/pointserve@.service.d
        COMPONENT service)
install(FILES deploy/systemd/sysusers.conf RENAME pointserve.conf DESTINATION lib/sysusers.d
        COMPONENT service)
install(FILES deploy/systemd/pointserve.toml deploy/haproxy/haproxy.cfg deploy/prometheus/rules.yml
              deploy/grafana/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/pointserve COMPONENT service)
install(PROGRAMS deploy/make-secrets.sh DESTINATION ${CMAKE_INSTALL_DATADIR}/pointserve
        COMPONENT service)

set(headers ${CMAKE_INSTALL_INCLUDEDIR}/pointserve)
foreach(name access allocator client io proto wire)
  # Position-independent, because ROS 2 components and other plugins are shared libraries.
  set_target_properties(pointserve_${name} PROPERTIES EXPORT_NAME ${name}
                                                      POSITION_INDEPENDENT_CODE ON)
  target_compile_features(pointserve_${name} INTERFACE cxx_std_20)
  install(TARGETS pointserve_${name} EXPORT pointserve COMPONENT library
          INCLUDES DESTINATION ${headers})
endforeach()
install(DIRECTORY client/lib DESTINATION ${headers}/client COMPONENT library
        FILES_MATCHING PATTERN *.hpp)
install(DIRECTORY common ${PROJECT_BINARY_DIR}/proto/pointserve DESTINATION ${headers}
        COMPONENT library FILES_MATCHING PATTERN *.hpp PATTERN *.pb.h
        PATTERN CMakeFiles EXCLUDE PATTERN *.grpc.pb.h EXCLUDE PATTERN safetensors.hpp EXCLUDE)
install(DIRECTORY proto/pointserve DESTINATION ${headers} COMPONENT library)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/pointserve)
install(EXPORT pointserve FILE pointserve-targets.cmake NAMESPACE pointserve::
        DESTINATION ${package} COMPONENT library)
write_basic_package_version_file(pointserve-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/pointserve-config.cmake cmake/ClientDependencies.cmake
              ${PROJECT_BINARY_DIR}/pointserve-config-version.cmake
        DESTINATION ${package} COMPONENT library)
