apiVersion: v1
kind: Namespace
metadata:
  name: drawbridge
  labels:
    # For the host's network and folders, and the helper's capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drawbridge-agent
  namespace: drawbridge
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [drawbridge.dra]
    resources: [discoveryconfigurations]
    verbs: [list, watch]
  - apiGroups: [drawbridge.dra]
    resources: [discoveryreports]
    verbs: [get, create, patch]
  # To see which containers name a claim, and which pods share it.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, deviceclasses]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status]
    verbs: [patch]
  # Kubernetes 1.36 also asks for this one.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/driver]
    resourceNames: [net.drawbridge.dra, cpu.drawbridge.dra, gpu.drawbridge.dra, dev.drawbridge.dra, dra.net, dra.cpu]
    verbs: ["associated-node:patch"]
  # A network-attached device belongs to no one node.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/driver]
    resourceNames: [dev.drawbridge.dra]
    verbs: ["arbitrary-node:patch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drawbridge-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: drawbridge-agent
subjects:
  - kind: ServiceAccount
    name: drawbridge-agent
    namespace: drawbridge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drawbridge-agent
  namespace: drawbridge
rules:
  # One for each address that a pool has given out.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, create, delete]
  # For discoveryProperties. Name the objects here, or remove this, to narrow it.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drawbridge-agent
  namespace: drawbridge
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: drawbridge-agent
subjects:
  - kind: ServiceAccount
    name: drawbridge-agent
    namespace: drawbridge
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: net.drawbridge.dra
spec:
  selectors:
    - cel:
        expression: device.driver == "net.drawbridge.dra"
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: rdma.drawbridge.dra
spec:
  selectors:
    - cel:
        expression: device.driver == "net.drawbridge.dra" && device.attributes["net.drawbridge.dra"].rdma
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: cpu.drawbridge.dra
spec:
  selectors:
    - cel:
        expression: device.driver == "cpu.drawbridge.dra"
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.drawbridge.dra
spec:
  selectors:
    - cel:
        expression: device.driver == "gpu.drawbridge.dra"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drawbridge
  namespace: drawbridge
data:
  config.yaml: |
    version: 1
    # A vendor's own driver may be serving the GPUs.
    gpu: {enabled: false}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: drawbridge
  namespace: drawbridge
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge
  template:
    metadata:
      labels:
        app.kubernetes.io/name: drawbridge
    spec:
      serviceAccountName: drawbridge-agent
      # The token is mounted below, for the agent alone.
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        - name: folders
          image: localhost/drawbridge:0.1.0
          command: [drawbridge-agent, --kubelet-root=/var/lib/kubelet, --chown-to=1717]
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: registration, mountPath: /var/lib/kubelet/plugins_registry/drawbridge}
            - {name: plugin, mountPath: /var/lib/kubelet/plugins/drawbridge}
            - {name: handlers, mountPath: /var/lib/drawbridge-handlers}
      containers:
        - name: helper
          image: localhost/drawbridge:0.1.0
          command:
            - drawbridge-helper
            - --config=/etc/drawbridge/config.yaml
            - --node-name=$(NODE_NAME)
            - --node-ips=$(NODE_IPS)
            - --agent-uid=1717
            - --sysctl-dir=/run/sysctl
            - --cgroup-dir=/run/node-cgroup
            - --cpu-manager-state=/run/cpu_manager_state
          # The default is in /dev, which here is the node's own.
          terminationMessagePath: /run/termination-log
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: NODE_IPS
              valueFrom: {fieldRef: {fieldPath: status.hostIPs}}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            # The last four only start the DHCP client, and can go where no claim uses it.
            capabilities: {drop: [ALL], add: [NET_ADMIN, SYS_ADMIN, NET_RAW, NET_BIND_SERVICE, SETUID, SETGID]}
            appArmorProfile: {type: Unconfined}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            - {name: helper-socket, mountPath: /run/drawbridge-pod}
            - {name: host-helper-socket, mountPath: /run/drawbridge, readOnly: true}
            - {name: dev, mountPath: /dev, mountPropagation: HostToContainer}
            - {name: cdi, mountPath: /run/cdi}
            - {name: nri, mountPath: /run/nri, readOnly: true}
            - {name: netns, mountPath: /run/netns, mountPropagation: HostToContainer}
            - {name: sysctl, mountPath: /run/sysctl}
            - {name: journal, mountPath: /var/lib/drawbridge}
            - {name: vendor-cdi, mountPath: /etc/cdi, readOnly: true}
            - {name: cgroup, mountPath: /run/node-cgroup, readOnly: true}
            - {name: cpu-manager-state, mountPath: /run/cpu_manager_state, readOnly: true}
        - name: agent
          image: localhost/drawbridge:0.1.0
          command:
            - drawbridge-agent
            - --config=/etc/drawbridge/config.yaml
            - --node-name=$(NODE_NAME)
            - --kubelet-root=/var/lib/kubelet
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: http, containerPort: 9478}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            # Below 2000, since some rootless nodes map no higher uid.
            runAsUser: 1717
            runAsGroup: 1717
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            - {name: helper-socket, mountPath: /run/drawbridge-pod, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: registration, mountPath: /var/lib/kubelet/plugins_registry/drawbridge}
            - {name: plugin, mountPath: /var/lib/kubelet/plugins/drawbridge}
            - {name: handlers, mountPath: /var/lib/drawbridge-handlers}
            - {name: udev, mountPath: /run/udev, readOnly: true}
      volumes:
        - name: config
          configMap: {name: drawbridge}
        - name: helper-socket
          emptyDir: {}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
        - name: registration
          hostPath: {path: /var/lib/kubelet/plugins_registry/drawbridge, type: DirectoryOrCreate}
        - name: plugin
          hostPath: {path: /var/lib/kubelet/plugins/drawbridge, type: DirectoryOrCreate}
        - name: host-helper-socket
          hostPath: {path: /run/drawbridge, type: DirectoryOrCreate}
        - name: dev
          hostPath: {path: /dev, type: Directory}
        - name: cdi
          hostPath: {path: /run/cdi, type: DirectoryOrCreate}
        - name: nri
          hostPath: {path: /run/nri, type: DirectoryOrCreate}
        - name: netns
          hostPath: {path: /run/netns, type: DirectoryOrCreate}
        - name: sysctl
          hostPath: {path: /proc/sys/net, type: Directory}
        - name: journal
          hostPath: {path: /var/lib/drawbridge, type: DirectoryOrCreate}
        - name: vendor-cdi
          hostPath: {path: /etc/cdi, type: DirectoryOrCreate}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: cpu-manager-state
          hostPath: {path: /var/lib/kubelet/cpu_manager_state, type: File}
        - name: handlers
          hostPath: {path: /var/lib/drawbridge-handlers, type: DirectoryOrCreate}
        - name: udev
          hostPath: {path: /run/udev, type: DirectoryOrCreate}
