# Two Debian packages: pointserve, with the programs and the service, and libpointserve-dev.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The pointserve project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GPU server for point clouds")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# Only dpkg writes to /etc, as only it knows to keep an operator's changes.
install(FILES deploy/systemd/pointserve.toml DESTINATION /etc/pointserve
        COMPONENT settings EXCLUDE_FROM_ALL)
foreach(component PROGRAMS SERVICE SETTINGS)
  set(CPACK_COMPONENT_${component}_GROUP server)
endforeach()
set(CPACK_DEBIAN_SERVER_PACKAGE_NAME pointserve)
set(CPACK_DEBIAN_SERVER_PACKAGE_SECTION science)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The server, its systemd unit, and the command line.")
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "systemd | systemd-standalone-sysusers | systemd-sysusers")
file(GLOB CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA deploy/debian/*)

install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libpointserve-dev
        COMPONENT library)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libpointserve-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The C++ client library, with its CMake package.")
# What ClientDependencies.cmake looks for.
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
  libfast-float-dev libfmt-dev libgrpc++-dev libgrpc-dev liblzf-dev libpng-dev libprotobuf-dev
  libssl-dev libturbojpeg0-dev nlohmann-json3-dev pkgconf)

set(CPACK_COMPONENTS_ALL programs service settings library)
include(CPack)
