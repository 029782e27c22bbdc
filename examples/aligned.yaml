# CPUs, a GPU and a NIC of one NUMA node. For an RDMA NIC, use the class rdma.drawbridge.dra.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: aligned
spec:
  spec:
    devices:
      requests:
        - name: cpus
          exactly: {deviceClassName: cpu.drawbridge.dra, count: 2}
        - name: gpu
          exactly: {deviceClassName: gpu.drawbridge.dra}
        - name: nic
          exactly: {deviceClassName: net.drawbridge.dra}
      constraints:
        - matchAttribute: resource.kubernetes.io/numaNode
      config:
        - opaque:
            driver: cpu.drawbridge.dra
            parameters:
              cpuConfig: {bindMemory: true}
        - opaque:
            driver: net.drawbridge.dra
            parameters:
              interface: {name: fast0}
---
apiVersion: v1
kind: Pod
metadata:
  name: aligned
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: devices, resourceClaimTemplateName: aligned}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims: [{name: devices}]
        requests: {cpu: 2}
