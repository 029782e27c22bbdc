# As one writes it for DraNet. It needs the chart's preset dranet.
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: dra.net
spec:
  selectors:
    - cel:
        expression: device.driver == "dra.net"
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: tuned
spec:
  devices:
    requests:
      - name: nic
        exactly:
          deviceClassName: dra.net
          selectors:
            - cel:
                expression: device.attributes["dra.net"].type == "macvlan" && device.attributes["dra.net"].virtual
    config:
      - opaque:
          driver: dra.net
          parameters:
            interface:
              name: dranet0
              addresses: [198.18.5.10/24]
              mtu: 1400
              disableEbpfPrograms: true
            routes:
              - {destination: 198.19.6.0/24, gateway: 198.18.5.2, table: 100}
            rules:
              - {priority: 100, source: 198.18.5.10/32, table: 100}
            ethtool:
              features: {tcp-segmentation-offload: false}
---
apiVersion: v1
kind: Pod
metadata:
  name: switched
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: nic, resourceClaimName: tuned}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
