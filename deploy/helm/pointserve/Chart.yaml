apiVersion: v2
name: pointserve
description: A GPU server for point clouds, with one replica on each GPU
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0" # for gRPC probes
