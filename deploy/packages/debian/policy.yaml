# Who may borrow which of this machine's links: as yet, nobody. See drawbridge-policy(5)
# and /usr/share/doc/drawbridge/policy.example.yaml. After a change:
#   systemctl reload-or-restart drawbridge-host-helper
version: 1
rules: []
