# What the client library links. Its installed CMake package includes this file too.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

find_package(FastFloat REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PNG REQUIRED)
# From version 22 protobuf needs Abseil, which only its own package file knows. Debian's has none.
find_package(protobuf CONFIG QUIET)
if(NOT protobuf_FOUND)
  find_package(Protobuf REQUIRED)
endif()

pkg_check_modules(crypto REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(grpc REQUIRED IMPORTED_TARGET grpc++)
pkg_check_modules(jpeg REQUIRED IMPORTED_TARGET libturbojpeg)
pkg_check_modules(lzf REQUIRED IMPORTED_TARGET liblzf)
