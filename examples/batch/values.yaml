# Two of the example's four workers share each host's card.
config:
  net:
    shares:
      - devices: [{rdmaDevice: "*"}]
        count: 2
