# A queue whose jobs may hold one RDMA device at a time.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: any
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: fabric
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [verbs]
      flavors:
        - name: any
          resources:
            - {name: verbs, nominalQuota: 1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: fabric
spec:
  clusterQueue: fabric
