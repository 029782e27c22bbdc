# Two links in one pod, chosen by name, each with its own settings.
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: two-links
spec:
  devices:
    requests:
      - name: data
        exactly:
          deviceClassName: net.drawbridge.dra
          selectors:
            - cel:
                expression: device.attributes["net.drawbridge.dra"].?ifName.orValue("") == "lab0"
      - name: storage
        exactly:
          deviceClassName: net.drawbridge.dra
          selectors:
            - cel:
                expression: device.attributes["net.drawbridge.dra"].?ifName.orValue("") == "lab1"
    config:
      - requests: [data]
        opaque:
          driver: net.drawbridge.dra
          parameters:
            interface:
              name: data0
              addresses: [198.18.0.10/24, "2001:db8::10/64"]
              mtu: 1400
              hardwareAddr: "02:00:00:00:00:10"
      - requests: [storage]
        opaque:
          driver: net.drawbridge.dra
          parameters:
            interface:
              name: storage0
              addresses: [198.18.1.10/24]
            routes:
              - destination: 198.19.0.0/16
                gateway: 198.18.1.2
---
apiVersion: v1
kind: Pod
metadata:
  name: two-links
spec:
  resourceClaims:
    - name: links
      resourceClaimName: two-links
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims:
          - name: links
