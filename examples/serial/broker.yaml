# Lets Drawbridge keep brokers in this namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: drawbridge-brokers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drawbridge-brokers}
subjects:
  - {kind: ServiceAccount, name: drawbridge-controller, namespace: drawbridge}
---
# A pod for each adapter, which greets whatever is on its line.
apiVersion: drawbridge.dra/v1alpha1
kind: BrokerTemplate
metadata: {name: greeter}
spec:
  configuration: serial
  deviceBroker:
    deployment:
      template:
        spec:
          terminationGracePeriodSeconds: 1
          containers:
            - name: main
              image: busybox:stable
              command: [sh, -ec, 'stty -F "$UDEV_DEVNODE" clocal; echo "hello, $UDEV_SERIAL" >"$UDEV_DEVNODE"; exec sleep inf']
              securityContext: {runAsUser: 1000}
