# Fills in the CPU request of a container that holds claimed CPUs and has none. It needs manifests/with-controller.yaml.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: drawbridge-webhook
webhooks:
  - name: mutate.drawbridge.dra
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    reinvocationPolicy: IfNeeded
    clientConfig:
      service: {namespace: drawbridge, name: drawbridge-webhook, path: /mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
    matchConditions:
      - name: no-pods-without-claims-and-none-of-ours
        expression: has(object.spec.resourceClaims) && request.namespace != "drawbridge"
