# The lab's node configuration.
version: 1
gpu: {enabled: true}
dev:
  # Nodes that every machine has, and that do no harm.
  allowedNodes: [/dev/null, /dev/zero, /dev/full, /dev/random, /dev/urandom, /dev/fuse]
  allowedMounts: [{path: /run/lab/peers}]
net:
  # A link made inside the node under this name is offered, whatever its kind and its addresses.
  notCni: [{name: "lab*"}]
  addressed: [{name: "lab*"}]
  # In shared mode, the node would see the real cards of this machine.
  exclude: [{rdmaDevice: "*"}]
  children:
    - {devices: [{name: "share*"}], type: macvlan, count: 64}
  claimLimits:
    maxMtu: 9000
