# A pod with any one GPU.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-gpu
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: gpu.drawbridge.dra
---
apiVersion: v1
kind: Pod
metadata:
  name: gpu-user
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: gpu, resourceClaimTemplateName: one-gpu}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      securityContext: {runAsUser: 1000}
      resources:
        claims: [{name: gpu}]
