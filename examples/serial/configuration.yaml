# Every FTDI serial adapter, for one claim at a time.
apiVersion: drawbridge.dra/v1alpha1
kind: DiscoveryConfiguration
metadata: {name: serial}
spec:
  discoveryHandlerName: udev
  capacity: 1
  discoveryDetails:
    udevRules: ['SUBSYSTEM=="tty", ATTRS{idVendor}=="0403"']
