# The node configuration for the VM.
version: 1
net:
  # The physical function stays, for its virtual ones.
  exclude: [{name: pf0}]
  shares:
    - devices: [{rdmaDevice: rxe0}]
      count: 4
  claimLimits:
    allowUmad: true
