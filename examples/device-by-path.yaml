# Offers two device nodes to two claims each, and a pod that claims one of them by its path.
# The node configuration must list /dev/null and /dev/full in dev.allowedNodes.
apiVersion: drawbridge.dra/v1alpha1
kind: DiscoveryConfiguration
metadata: {name: sinks}
spec:
  discoveryHandlerName: paths
  capacity: 2
  discoveryDetails:
    paths: [/dev/null, '/dev/ful?']
  extraProperties: {PURPOSE: testing}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: sink}
spec:
  spec:
    devices:
      requests:
        - name: sink
          exactly:
            deviceClassName: sinks
            selectors:
              - cel:
                  expression: device.attributes["dev.drawbridge.dra"].DEVICE_PATH != "/dev/null"
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  terminationGracePeriodSeconds: 1
  resourceClaims:
    - {name: sink, resourceClaimTemplateName: sink}
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims: [{name: sink}]
