# An example for /etc/drawbridge/policy.yaml. Check yours with
#   drawbridge-host-helper --check-config
version: 1
rules:
  # Each member of a group gets a fast pod network between their nodes. Let this
  # UDP port through between the hosts.
  - groups: [users]
    devices:
      - name: eth0
    children: {types: [vxlan], port: 4790}

  # Each member of a group may hold two of one card's virtual functions, in one
  # VLAN. A function keeps its MAC, and is reset whenever it comes back.
  - groups: [users]
    devices:
      - pciAddress: "0000:3b:02.*"
    maxDevices: 2
    virtualFunctions: {vlan: 42}
    # With a scheduler's hooks, this lends them only to its jobs.
    # requireJob: true

  # Any other link goes only to users whom you trust with it, and one that has an
  # address only if the host can go without it.
  - users: [1000]
    devices:
      - name: "lab*"
    trusted: true
    addressed: true
