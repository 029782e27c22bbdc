# The controller and its admission webhook. It needs drawbridge.yaml, for the namespace and the configuration.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drawbridge-controller
  namespace: drawbridge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drawbridge-controller
rules:
  # To see whether the pod that holds a claim is still alive.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims, resourceclaimtemplates, deviceclasses]
    verbs: [get]
  # To publish network-attached devices, and for the sizes of cores, caches and NUMA nodes.
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list, create, update, delete]
  # One for each DiscoveryConfiguration.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses]
    verbs: [list, create, delete]
  - apiGroups: [drawbridge.dra]
    resources: [discoveryconfigurations, discoveryreports, brokertemplates]
    verbs: [list, watch]
  - apiGroups: [drawbridge.dra]
    resources: [discoveryconfigurations/status, brokertemplates/status]
    verbs: [patch]
  # To write its own certificate into them.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [drawbridge-webhook]
    verbs: [get, list, watch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drawbridge-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: drawbridge-controller
subjects:
  - kind: ServiceAccount
    name: drawbridge-controller
    namespace: drawbridge
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: drawbridge-controller
  namespace: drawbridge
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [drawbridge-webhook]
    verbs: [get, list, watch, update]
  # So that only one replica acts.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [drawbridge-controller]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: drawbridge-controller
  namespace: drawbridge
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: drawbridge-controller
subjects:
  - kind: ServiceAccount
    name: drawbridge-controller
    namespace: drawbridge
---
# The controller fills it in, and so needs no right to create a Secret.
apiVersion: v1
kind: Secret
metadata:
  name: drawbridge-webhook
  namespace: drawbridge
---
apiVersion: v1
kind: Service
metadata:
  name: drawbridge-webhook
  namespace: drawbridge
spec:
  selector:
    app.kubernetes.io/name: drawbridge-controller
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drawbridge-controller
  namespace: drawbridge
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: drawbridge-controller
    spec:
      serviceAccountName: drawbridge-controller
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      tolerations:
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
        - name: controller
          image: localhost/drawbridge:0.1.0
          command:
            - drawbridge-controller
            - --config=/etc/drawbridge/config.yaml
            - --namespace=drawbridge
          ports:
            - {name: https, containerPort: 9443}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 1
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            runAsUser: 1718
            runAsGroup: 1718
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
      volumes:
        - name: config
          configMap: {name: drawbridge}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: drawbridge-webhook
webhooks:
  - name: validate.drawbridge.dra
    admissionReviewVersions: [v1]
    sideEffects: None
    # Prepare applies the same rules, so nothing depends on the webhook being up.
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig:
      service: {namespace: drawbridge, name: drawbridge-webhook, path: /validate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
      - {apiGroups: [""], apiVersions: [v1], resources: [pods/resize], operations: [UPDATE]}
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1]
        resources: [resourceclaims, resourceclaimtemplates]
        operations: [CREATE]
      - {apiGroups: [resource.k8s.io], apiVersions: [v1], resources: [deviceclasses], operations: [CREATE, UPDATE]}
    matchConditions:
      - name: no-pods-without-claims-and-none-of-ours
        expression: >-
          request.resource.resource != "pods" || (has(object.spec.resourceClaims) && request.namespace != "drawbridge")
