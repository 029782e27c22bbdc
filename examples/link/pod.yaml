# A pod with no privilege at all, which gets the link.
apiVersion: v1
kind: Pod
metadata:
  name: link-user
spec:
  resourceClaims:
    - name: link
      resourceClaimTemplateName: fast-link
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: busybox:stable
      command: [sleep, inf]
      resources:
        claims:
          - name: link
      securityContext:
        runAsUser: 1000
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
        seccompProfile: {type: RuntimeDefault}
