# docs/install.md describes these.

image:
  repository: localhost/drawbridge
  # The chart's own version, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Any of dranet and dra-driver-cpu: take over that driver's name and habits.
presets: []

# The node configuration. Its fields replace those of the presets. GPUs are off
# unless it has gpu.enabled, since a vendor's own driver may be serving them.
# With net.enabled off, pods with hostUsers: false need copyDeviceNodes.
config: {}

# Overrides that come after those of config. 'drawbridge-usernetes run' keeps nodes to a job's CPUs and GPUs with them.
jobOverrides: []

# The kubelet's --root-dir.
kubeletRoot: /var/lib/kubelet

# Whether to make SecurityContextConstraints: true, false, or auto where the cluster has them.
openShift: auto

# A class is made only while its family is enabled on some node.
deviceClasses:
  net: {create: true, name: net.drawbridge.dra, extendedResourceName: ""}
  rdma: {create: true, name: rdma.drawbridge.dra, extendedResourceName: ""}
  cpu: {create: true, name: cpu.drawbridge.dra, extendedResourceName: ""}
  gpu: {create: true, name: gpu.drawbridge.dra, extendedResourceName: ""}

# The objects of the release's namespace that discoveryProperties may read.
discovery:
  secrets: []
  configMaps: []

node:
  # Of the probes and metrics, on the node's own network.
  httpPort: 9478
  nodeSelector: {}
  affinity: {}
  tolerations:
    - operator: Exists
  priorityClassName: system-node-critical
  podAnnotations: {}
  podLabels: {}
  maxUnavailable: 1
  # Of the pods that use the node's folders. Bottlerocket wants the type super_t.
  seLinuxOptions: {type: spc_t}
  # Where the runtime keeps pods' network namespaces, if not in /run/netns.
  netnsFolder: ""
  # Where GPU vendors' CDI specs are, besides /run/cdi; "" for nowhere. It is made if GPUs are on.
  vendorCdiFolder: /etc/cdi
  agent:
    resources:
      requests: {cpu: 10m, memory: 32Mi}
  helper:
    resources:
      requests: {cpu: 10m, memory: 32Mi}

controller:
  enabled: true
  replicas: 1
  # Delete a pod that a controller owns, if it lacks a device and cannot start.
  replacePods: true
  # Keep EndpointSlices of claimed links for headless Services with the annotation drawbridge.dra/selector.
  linkEndpoints: true
  # Those have the addresses that pools give, and any others in these ranges, such as [192.0.2.0/24].
  endpointRanges: []
  nodeSelector: {}
  # A worker can end with its batch job, and would take the controller with it.
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          preference:
            matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
  tolerations:
    - {key: node-role.kubernetes.io/control-plane, operator: Exists}
    # Kubernetes would wait 300 s for a lost node. Two controllers at once do no harm.
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
  priorityClassName: system-cluster-critical
  podAnnotations: {}
  podLabels: {}
  resources:
    requests: {cpu: 10m, memory: 32Mi}

webhook:
  validating: true
  # Fills in the CPU request of a container that holds claimed CPUs and has none.
  mutating: false
  # Has the runtime create no container of a pod with claims while the helper is down. A pod in which a container
  # does not name every claim is then created only while the controller answers.
  guard: true
  # For all other pods and objects. Prepare applies the same rules, so they need not wait for the controller.
  failurePolicy: Ignore
  # Take the certificate from cert-manager.
  certManager: false

metrics:
  # Make the Services drawbridge-metrics and drawbridge-controller-metrics, as serviceMonitor.enabled also does.
  service: false
  # Whether the first leads to a relay on each node: true, false, or auto for Usernetes.
  relay: auto

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Make a PrometheusRule of the chart's alerts.yaml.
prometheusRule:
  enabled: false
  labels: {}
