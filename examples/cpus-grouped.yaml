# The same with `cpu.mode: grouped`, which needs the feature gate DRAConsumableCapacity.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: from-a-group
spec:
  devices:
    requests:
      - name: cpus
        exactly:
          deviceClassName: cpu.drawbridge.dra
          capacity:
            requests: {cpu.drawbridge.dra/cpu: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: grouped
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: cpus, resourceClaimName: from-a-group}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims: [{name: cpus}]
        requests: {cpu: 1}
