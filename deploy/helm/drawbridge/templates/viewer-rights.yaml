# What `drawbridge why` and `drawbridge claims -A` read outside a user's namespace. Nobody is bound to it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-viewer
rules:
  - {apiGroups: [resource.k8s.io], resources: [resourceslices, deviceclasses, resourceclaims], verbs: [list]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
