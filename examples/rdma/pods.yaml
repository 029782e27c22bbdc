# Two pods with no privilege that claim verbs, and one that claims nothing.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata:
      name: ping
    spec: &claiming
      resourceClaims:
        - name: card
          resourceClaimTemplateName: verbs
      terminationGracePeriodSeconds: 1
      containers:
        - &container
          name: main
          image: localhost/rdma-example:1
          command: [sleep, inf]
          resources:
            claims:
              - name: card
          securityContext:
            runAsUser: 1000
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: pong
    spec: *claiming
  - apiVersion: v1
    kind: Pod
    metadata:
      name: bystander
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - <<: *container
          resources: {}
