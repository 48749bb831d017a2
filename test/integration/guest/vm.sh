#!/bin/bash
# Usage: vm.sh DIR IMAGE BYTES     (inside lan.sh)
# Makes the devices that QEMU needs: the cloud-init drive from DIR/seed and, at the first start, a disk of
# that size from IMAGE, the UEFI variables and a port on the bridge.
set -euo pipefail
cd "${1:?usage: vm.sh DIR IMAGE BYTES}"
genisoimage -quiet -J -R -V cidata -o seed.iso seed
[ ! -e disk.qcow2 ] || exit 0
qemu-img create -q -f qcow2 -F qcow2 -b "$2" disk.qcow2 "$3"
cp /usr/share/OVMF/OVMF_VARS_4M.fd vars.fd
ip tuntap add tap0 mode tap
ip link set tap0 master vmbr0 up
