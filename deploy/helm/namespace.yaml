apiVersion: v1
kind: Namespace
metadata:
  name: drawbridge
  labels:
    # For the host's network and folders, and the helper's capabilities.
    pod-security.kubernetes.io/enforce: privileged
