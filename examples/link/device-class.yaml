# A class for the links that a rootless node borrows from its host.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: host-link
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == "net.drawbridge.dra" &&
          device.attributes["net.drawbridge.dra"].origin == "host"
