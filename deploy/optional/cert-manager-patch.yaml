# Makes the controller serve the certificate in the Secret drawbridge-webhook-tls, which cert-manager keeps:
#   kubectl -n drawbridge patch deployment drawbridge-controller --patch-file cert-manager-patch.yaml
spec:
  template:
    spec:
      containers:
        - name: controller
          args: [--tls-cert=/etc/drawbridge-tls/tls.crt, --tls-key=/etc/drawbridge-tls/tls.key]
          volumeMounts:
            - {name: tls, mountPath: /etc/drawbridge-tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: drawbridge-webhook-tls}
