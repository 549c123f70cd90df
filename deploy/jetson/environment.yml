# The compiler and libraries for systems whose own are too old, such as JetPack 6 (Ubuntu 22.04).
# ./run creates it in build/conda. CUDA is not listed: JetPack's own toolkit matches its driver.
name: pointserve
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=13 # the newest that CUDA 12.6 accepts
  - cmake>=3.25
  - ninja
  - pkg-config
  - cairo
  - cli11
  - eigen
  - fast_float
  - gmock
  - gtest
  - libgrpc
  - libjpeg-turbo
  - liblzf
  - libpng
  - libprotobuf
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - spdlog>=1.14 # and with it the fmt that it was built for
  - tbb-devel
  - tomlplusplus
  - zlib
