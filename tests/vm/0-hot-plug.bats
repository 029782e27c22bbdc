#!/usr/bin/env bats
# A USB serial adapter, plugged into the running VM, on a rootless node.

# shellcheck source=tests/vm/vm.bash
source "$BATS_TEST_DIRNAME/vm.bash"

monitor() { "$ROOT/tools/vm" monitor "$@"; }

setup_file() {
  guest sh -ec 'mkdir -p /run/udev/rules.d; echo "KERNEL==\"ttyUSB*\", MODE=\"0666\"" >/run/udev/rules.d/99-serial.rules
    udevadm control --reload; modprobe -a xhci_pci ftdi_sio'
  ensure_joined
  lab host ip route replace 198.51.100.128/25 via 192.0.2.12
  lab install --set controller.enabled=true,webhook.validating=false
}

teardown_file() {
  kubectl delete -f examples/serial
  lab install
}

# plug PORT
plug() {
  monitor "chardev-add file,id=line$1,path=/run/lab/vm/line$1"
  monitor "device_add usb-serial,id=adapter,bus=usb.0,port=$1,chardev=line$1,always-plugged=true,serial=A1B2"
}

@test "an adapter appears, gets a broker that opens it, goes with it, and has the same name on another port" {
  kubectl apply -f examples/serial
  eventually prints 'serial +udev +1 +0 +0 +True' kubectl get discoveryconfigurations
  plug 1
  eventually prints '^serial-[0-9a-f]{6}$' of dev device_names
  name=$(of dev device_names)
  [[ "$(of dev attribute "$name" UDEV_VENDOR_ID) $(of dev attribute "$name" UDEV_SERIAL)" == '0403 A1B2' ]]
  first_place=$(of dev attribute "$name" UDEV_DEVPATH)
  eventually prints 'hello, A1B2' lab host cat /run/lab/vm/line1

  monitor device_del adapter
  eventually is_silent of dev device_names
  eventually is_silent kubectl get deployments,pods -o name

  plug 2
  of dev eventually is_published "$name"
  [[ $(of dev attribute "$name" UDEV_DEVPATH) != "$first_place" ]]
  monitor device_del adapter
  eventually is_silent kubectl get deployments,pods -o name
}
