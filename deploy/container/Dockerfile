# For x86-64. From the repository's root: docker build -f deploy/container/Dockerfile -t pointserve .
ARG CUDA_VERSION=13.0.0

FROM nvidia/cuda:${CUDA_VERSION}-devel-ubuntu24.04 AS build
WORKDIR /source
COPY . .
RUN ./run package -DPOINTSERVE_TESTS=OFF

# CUDA's runtime is linked in, and NVIDIA's container toolkit brings the driver.
FROM ubuntu:24.04
RUN --mount=from=build,source=/source/build/packages,target=/packages \
    apt-get update && \
    apt-get install -y --no-install-recommends /packages/pointserve_*.deb && \
    rm -rf /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute
USER 10001:10001
EXPOSE 50151 9464
ENTRYPOINT ["pointserve-server", "--device", "cuda"]
# The server refuses this address until it is also given TLS and credentials.
CMD ["--listen", "0.0.0.0:50151"]
