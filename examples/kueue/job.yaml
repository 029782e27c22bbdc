# A job that waits in the queue until a device is within its quota. It needs the
# class of ../rdma. Kueue 0.17 takes only templates, and none with a selector, a
# constraint or a configuration, so those belong in the class.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: queued-verbs
spec:
  spec:
    devices:
      requests:
        - name: card
          exactly:
            deviceClassName: verbs
---
apiVersion: batch/v1
kind: Job
metadata:
  name: queued
  labels:
    kueue.x-k8s.io/queue-name: fabric
spec:
  suspend: true
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      resourceClaims:
        - name: card
          resourceClaimTemplateName: queued-verbs
      containers:
        - name: main
          image: localhost/rdma-example:1
          command: [sh, -c, ibv_devices && sleep 600]
          resources:
            claims:
              - name: card
          securityContext:
            runAsUser: 1000
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
