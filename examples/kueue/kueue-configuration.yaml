# What to add to Kueue's own configuration, so that it counts the devices of a
# class. This is no object for kubectl.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
featureGates:
  DynamicResourceAllocation: true
integrations:
  frameworks: [batch/job]
resources:
  deviceClassMappings:
    - name: verbs
      deviceClassNames: [verbs]
