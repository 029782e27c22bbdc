# A class for an RDMA device's verbs alone, with no link. rdma.drawbridge.dra,
# which Drawbridge installs, brings the link too where it can.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: verbs
spec:
  selectors:
    - cel:
        expression: >-
          device.driver == "net.drawbridge.dra" &&
          device.attributes["net.drawbridge.dra"].?portState.orValue("") == "active"
  config:
    - opaque:
        driver: net.drawbridge.dra
        parameters:
          verbsOnly: true
