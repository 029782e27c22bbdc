# Two pods, each with a child of the link share0. Their addresses come from the node configuration's pool.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: fabric
spec:
  spec:
    devices:
      requests:
        - name: link
          exactly:
            deviceClassName: net.drawbridge.dra
            selectors:
              - cel:
                  expression: device.attributes["net.drawbridge.dra"].?ifName.orValue("") == "share0"
      config:
        - opaque:
            driver: net.drawbridge.dra
            parameters:
              interface: {name: fabric0}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: neighbours
spec:
  parallelism: 2
  template:
    metadata:
      labels: {app: neighbours}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app: neighbours}}
      resourceClaims:
        - {name: fabric, resourceClaimTemplateName: fabric}
      containers:
        - name: main
          image: busybox:stable
          command: [sleep, inf]
          resources:
            claims: [{name: fabric}]
