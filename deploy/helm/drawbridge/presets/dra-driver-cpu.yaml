# A node configuration with which Drawbridge stands in for dra-driver-cpu; see docs/cpus.md.
version: 1
cpu:
  enabled: true
  driverName: dra.cpu
  mode: grouped
  wholeGroups: true
# As with dra-driver-cpu, links, GPUs and other devices are other drivers' business.
net: {enabled: false}
gpu: {enabled: false}
dev: {enabled: false}
