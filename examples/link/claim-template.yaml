# Asks for one such link, and says how it should look in the pod.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: fast-link
spec:
  spec:
    devices:
      requests:
        - name: link
          exactly:
            deviceClassName: host-link
      config:
        - opaque:
            driver: net.drawbridge.dra
            parameters:
              interface:
                name: fast0
                addresses: [198.18.0.10/24]
