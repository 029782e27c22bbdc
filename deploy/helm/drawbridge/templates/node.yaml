{{- $kubelet := clean .Values.kubeletRoot }}
{{- $config := include "drawbridge.config" . | fromYaml }}
{{- $capabilities := list "NET_ADMIN" "SYS_ADMIN" "NET_RAW" "MKNOD" }}
{{- range $layer := prepend (get $config "overrides" | default list) $config }}
{{- if ne "true" (dig "net" "claimLimits" "denyDhcp" (dig "net" "claimLimits" "denyDhcp" false $config) $layer | toString) }}
{{- /* These only start the DHCP client. */}}
{{- $capabilities = concat $capabilities (list "NET_BIND_SERVICE" "SETUID" "SETGID") | uniq }}
{{- end }}
{{- end }}
{{- $vendorCdi := and (include "drawbridge.drivers" . | fromYaml).gpu (dig "vendorCdiFolder" "/etc/cdi" .Values.node) }}
{{- $netns := .Values.node.netnsFolder }}
{{- include "drawbridge.securityContextConstraints" (list . "drawbridge-agent" (append $capabilities "CHOWN") "{}") }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: drawbridge
  namespace: {{ .Release.Namespace | quote }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge
  # Two helpers cannot share a node, so there is no surge.
  updateStrategy:
    rollingUpdate: {maxUnavailable: {{ toJson .Values.node.maxUnavailable }}}
  template:
    metadata:
      {{- include "drawbridge.podMetadata" (list . .Values.node "drawbridge") | nindent 6 }}
    spec:
      serviceAccountName: drawbridge-agent
      # The token is mounted below, for the agent alone.
      automountServiceAccountToken: false
      hostNetwork: true
      {{- include "drawbridge.placement" (list . .Values.node) | nindent 6 }}
      {{- include "drawbridge.usesNodeFolders" . | nindent 6 }}
      initContainers:
        - name: folders
          {{- include "drawbridge.image" . | nindent 10 }}
          command:
            - drawbridge-agent
            - --chown-to=1717
            - --config=/etc/drawbridge/config.yaml
            - --node-name=$(NODE_NAME)
            - --kubelet-root={{ $kubelet }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- include "drawbridge.rootWith" (list "CHOWN") | nindent 12 }}
          resources: {{ toJson .Values.node.agent.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            # To ask the other plugins their names.
            - {name: all-registrations, mountPath: {{ $kubelet }}/plugins_registry, readOnly: true}
            - {name: registration, mountPath: {{ $kubelet }}/plugins_registry/drawbridge}
            - {name: plugin, mountPath: {{ $kubelet }}/plugins/drawbridge}
            - {name: handlers, mountPath: /var/lib/drawbridge-handlers}
      containers:
        - name: helper
          {{- include "drawbridge.image" . | nindent 10 }}
          command:
            - drawbridge-helper
            - --config=/etc/drawbridge/config.yaml
            - --node-name=$(NODE_NAME)
            - --node-ips=$(NODE_IPS)
            - --agent-uid=1717
            - --node-copies-dir=/dev/.drawbridge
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
            {{- include "drawbridge.rootWith" $capabilities | nindent 12 }}
          resources: {{ toJson .Values.node.helper.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            - {name: helper-socket, mountPath: /run/drawbridge-pod}
            # Not readOnly: runc before 1.2 cannot remount what a rootless node has from its host.
            - {name: host-helper-socket, mountPath: /run/drawbridge}
            - {name: dev, mountPath: /dev, mountPropagation: HostToContainer}
            - {name: cdi, mountPath: /run/cdi}
            - {name: nri, mountPath: /run/nri, readOnly: true}
            - {name: netns, mountPath: /run/netns, mountPropagation: HostToContainer}
            - {name: sysctl, mountPath: /run/sysctl}
            - {name: journal, mountPath: /var/lib/drawbridge}
            {{- if $netns }}
            - {name: other-netns, mountPath: {{ $netns }}, mountPropagation: HostToContainer}
            {{- end }}
            {{- if $vendorCdi }}
            - {name: vendor-cdi, mountPath: /etc/cdi, readOnly: true}
            {{- end }}
            - {name: cgroup, mountPath: /run/node-cgroup, readOnly: true}
            - {name: cpu-manager-state, mountPath: /run/cpu_manager_state, readOnly: true}
        - name: agent
          {{- include "drawbridge.image" . | nindent 10 }}
          command:
            - drawbridge-agent
            - --config=/etc/drawbridge/config.yaml
            - --node-name=$(NODE_NAME)
            - --namespace={{ .Release.Namespace }}
            - --kubelet-root={{ $kubelet }}
            - --http-address=:{{ .Values.node.httpPort }}
            {{- if include "drawbridge.relaysMetrics" . }}
            - --metrics-socket={{ $kubelet }}/plugins/drawbridge/metrics/metrics.sock
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: http, containerPort: {{ .Values.node.httpPort }}}
          # The pod's own address is the node's, which on Usernetes is the physical host's.
          startupProbe:
            httpGet: {host: 127.0.0.1, path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {host: 127.0.0.1, path: /healthz, port: http}
            timeoutSeconds: 5
          # It speaks for the helper too.
          readinessProbe:
            httpGet: {host: 127.0.0.1, path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- include "drawbridge.unprivileged" 1717 | nindent 12 }}
          resources: {{ toJson .Values.node.agent.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            - {name: helper-socket, mountPath: /run/drawbridge-pod, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
            - {name: registration, mountPath: {{ $kubelet }}/plugins_registry/drawbridge}
            - {name: plugin, mountPath: {{ $kubelet }}/plugins/drawbridge}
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
        - name: all-registrations
          hostPath: {path: {{ $kubelet }}/plugins_registry, type: Directory}
        - name: registration
          hostPath: {path: {{ $kubelet }}/plugins_registry/drawbridge, type: DirectoryOrCreate}
        - name: plugin
          hostPath: {path: {{ $kubelet }}/plugins/drawbridge, type: DirectoryOrCreate}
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
        {{- with $netns }}
        - name: other-netns
          hostPath: {path: {{ . }}, type: DirectoryOrCreate}
        {{- end }}
        {{- with $vendorCdi }}
        - name: vendor-cdi
          hostPath: {path: {{ . }}, type: DirectoryOrCreate}
        {{- end }}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: cpu-manager-state
          hostPath: {path: {{ $kubelet }}/cpu_manager_state, type: File}
        - name: handlers
          hostPath: {path: /var/lib/drawbridge-handlers, type: DirectoryOrCreate}
        - name: udev
          hostPath: {path: /run/udev, type: DirectoryOrCreate}
