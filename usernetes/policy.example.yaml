# An example for /etc/drawbridge/policy.yaml. Check yours with
#   drawbridge-host-helper --check-config
version: 1
rules:
  # Each member of a group may hold two of one card's virtual functions. A
  # function is reset whenever it comes back.
  - groups: [users]
    devices:
      - pciAddress: "0000:3b:02.*"
    maxDevices: 2

  # A link that cannot be reset goes only to users whom you trust with it.
  - users: [1000]
    devices:
      - name: "lab*"
    trusted: true
