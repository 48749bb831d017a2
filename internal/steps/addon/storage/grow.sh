#!/bin/sh
# Usage: grow.sh DEVICE BYTES
# Extends the thin pool over a disk that has grown to BYTES. It is safe to repeat.
# Kubernetes rewrites a doubled dollar sign in a command, and a variable's name in brackets after one: use neither.
set -eu
export LC_ALL=C
device=$(readlink -f "$1")
echo 1 >"${SYS:-/sys}/class/block/${device##*/}/device/rescan"
size=$(blockdev --getsize64 "$device")
if [ "$size" -lt "$2" ]; then
  echo "the node sees $size bytes of the disk, not $2; stop and start the cluster" >&2
  exit 1
fi
pvresize "$device"
group=$(vgs --noheadings --nosuffix --units b -o vg_size vg1)
pool=$(lvs --noheadings --nosuffix --units b -o lv_size vg1/thin-pool-1)
# lvextend fails if there is nothing to add. The margin allows for its rounding.
if [ $((pool + 256 * 1024 * 1024)) -lt $((group * 9 / 10)) ]; then
  lvextend -l 90%VG vg1/thin-pool-1
fi
