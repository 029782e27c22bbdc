{{- if .Values.controller.enabled -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drawbridge-controller
  namespace: {{ .Release.Namespace | quote }}
spec:
  replicas: {{ .Values.controller.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: drawbridge-controller
  template:
    metadata:
      {{- include "drawbridge.podMetadata" (list . .Values.controller "drawbridge-controller") | nindent 6 }}
    spec:
      serviceAccountName: drawbridge-controller
      {{- include "drawbridge.placement" (list . .Values.controller) | nindent 6 }}
      containers:
        - name: controller
          {{- include "drawbridge.image" . | nindent 10 }}
          command:
            - drawbridge-controller
            - --config=/etc/drawbridge/config.yaml
            - --namespace={{ .Release.Namespace }}
            {{- range $family, $names := include "drawbridge.drivers" . | fromYaml }}
            {{- range slice $names (min 1 (len $names)) }}
            - --driver={{ . }}
            {{- end }}
            {{- end }}
            {{- if not (include "drawbridge.replacesPods" .) }}
            - --keep-pods
            {{- end }}
            {{- if not (include "drawbridge.keepsLinkEndpoints" .) }}
            - --ignore-services
            {{- end }}
            {{- if include "drawbridge.countsWaitingClaims" . }}
            - --metrics-address=:9478
            {{- end }}
            {{- range .Values.controller.endpointRanges }}
            {{- if not (include "drawbridge.isIpPrefix" .) }}
            {{- fail (printf "controller.endpointRanges: %q is not ADDRESS/PREFIX" .) }}
            {{- end }}
            - --endpoint-range={{ . }}
            {{- end }}
            {{- if .Values.webhook.certManager }}
            - --tls-cert=/etc/drawbridge-tls/tls.crt
            - --tls-key=/etc/drawbridge-tls/tls.key
            {{- end }}
          ports:
            - {name: https, containerPort: 9443}
            {{- if include "drawbridge.countsWaitingClaims" . }}
            - {name: http, containerPort: 9478}
            {{- end }}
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
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            {{- include "drawbridge.unprivileged" 1718 | nindent 12 }}
          resources: {{ toJson .Values.controller.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/drawbridge, readOnly: true}
            {{- if .Values.webhook.certManager }}
            - {name: tls, mountPath: /etc/drawbridge-tls, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: drawbridge}
        {{- if .Values.webhook.certManager }}
        - name: tls
          secret: {secretName: drawbridge-webhook}
        {{- end }}
{{- end }}
