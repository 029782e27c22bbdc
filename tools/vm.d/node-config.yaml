# The node configuration for the VM.
version: 1
gpu: {enabled: true}
net:
  # Soft-RoCE's links have addresses.
  addressed: [{rdmaDevice: "rxe*"}]
  shares:
    - devices: [{rdmaDevice: rxe0}]
      count: 4
  children:
    - {devices: [{name: trunk0}], type: vlan, vlanIds: [100-102]}
    - {devices: [{name: routed0}], type: ipvlan, count: 2}
    - {devices: [{name: bond0}], type: macvlan, count: 2}
  claimLimits:
    allowPrivateFlags: true
    allowUmad: true
