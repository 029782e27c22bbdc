apiVersion: v2
name: drawbridge
description: A DRA driver for NICs, RDMA, CPUs, GPUs and other devices, on rootless and ordinary clusters.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.34.0-0"
keywords: [dra, rdma, infiniband, rootless, usernetes]
