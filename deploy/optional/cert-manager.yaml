# A certificate for the webhook from cert-manager; see docs/admission.md.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drawbridge-webhook
  namespace: drawbridge
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drawbridge-webhook
  namespace: drawbridge
spec:
  secretName: drawbridge-webhook-tls
  dnsNames: [drawbridge-webhook.drawbridge.svc]
  issuerRef: {name: drawbridge-webhook}
