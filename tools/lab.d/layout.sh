# shellcheck shell=bash disable=SC2034  # The other parts read these.
# The lab's names, numbers and folders.

LAB_NAME=${DRAWBRIDGE_LAB:-lab}
# Seen from outside: the first process's id, options and logs.
STATE=/run/drawbridge-lab/$LAB_NAME
# Seen from inside: a private tmpfs, with $STATE mounted at $LAB/state.
LAB=/run/lab
LAB_PATH=$LAB/bin:/usr/sbin:/usr/bin:/sbin:/bin
# Kubernetes' own programs would spend a quarter of their time collecting garbage.
FEWER_COLLECTIONS=GOGC=400

# All from ranges that are never routed, and in private namespaces besides.
HOST_IP=192.0.2.1
VM_IP=192.0.2.2
SERVICE_RANGE=203.0.113.0/24
API_IP=203.0.113.1

# Node N is nodeN. Its user needs no account, since root writes the id maps.
node_uid() { echo $((60999 + $1)); }
node_first_subordinate_id() { echo $((900000 + $1 * 100000)); }
# A rootless node keeps this address to itself, as in Usernetes.
node_ip() { echo "192.0.2.$((10 + $1))"; }
node_pod_range() { echo "198.51.100.$((($1 - 1) % 2 * 128))/25"; }
