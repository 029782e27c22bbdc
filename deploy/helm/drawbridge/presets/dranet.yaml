# A node configuration with which Drawbridge stands in for DraNet; see docs/dranet.md.
version: 1
net:
  enabled: true
  driverName: dra.net
  notCni: [{name: "*"}]
  addressed: [{name: "*"}, {rdmaDevice: "*"}]
  exclude:
    - type: veth
    - name: cilium_net
    - name: cilium_host
    - name: docker0
  rdma: {moveAddressedIpoib: true}
  alwaysKeepRoutes: true
  dranetRouting: true
  everyContainer: true
  claimLimits:
    allowPrivateFlags: true
    allowEbpfRemoval: true
    allowUmad: true
    allowIssm: true
# As with DraNet, CPUs, GPUs and other devices are other drivers' business.
cpu: {enabled: false}
gpu: {enabled: false}
dev: {enabled: false}
