# A pod with a CPU of its own, and its memory on that CPU's NUMA node.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-cpu
spec:
  spec:
    devices:
      requests:
        - name: cpus
          exactly:
            deviceClassName: cpu.drawbridge.dra
            count: 1
      config:
        - opaque:
            driver: cpu.drawbridge.dra
            parameters:
              cpuConfig: {bindMemory: true}
---
apiVersion: v1
kind: Pod
metadata:
  name: pinned
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: cpus, resourceClaimTemplateName: one-cpu}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims: [{name: cpus}]
        # As many as it claims, so that the scheduler counts them.
        requests: {cpu: 1}
