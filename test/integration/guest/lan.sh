#!/bin/bash
# Usage: lan.sh DIR BUILT COMMAND...     (as root; BUILT is the folder of image.sh and disk.sh)
# Runs COMMAND on a LAN with no route out: the bridge vmbr0, a resolver and a TLS registry. When COMMAND ends, so do they.
set -euo pipefail
[ -n "${GUEST_DIR:-}" ] || GUEST_DIR=$(realpath "${1:?usage: lan.sh DIR BUILT COMMAND...}") \
  exec setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
built=$(realpath "$2")
shift 2
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY

ip link set lo up
ip link add vmbr0 address 02:00:00:00:00:01 type bridge
ip link set vmbr0 up
ip addr add 192.0.2.1/24 dev vmbr0  # the gateway, the resolver, the mirror and the registry
ip addr add 192.0.2.10/24 dev vmbr0 # Proxmox

echo 'nameserver 192.0.2.1' >"$GUEST_DIR/resolv.conf"
mount --bind "$GUEST_DIR/resolv.conf" /etc/resolv.conf
dnsmasq -k -C /dev/null --no-resolv --no-hosts --pid-file= --local=/#/ --log-queries --log-facility=- \
  --host-record={mirror,registry}.lab.test,192.0.2.1 --host-record=pve.lab.test,192.0.2.10 \
  --host-record=k8s.lab.test,api.k8s.lab.test,192.0.2.50 2>"$GUEST_DIR/dns.log" &

cat >"$GUEST_DIR/registry.yml" <<E
version: 0.1
storage: {filesystem: {rootdirectory: "$GUEST_DIR/registry"}}
http: {addr: "192.0.2.1:443", tls: {certificate: "$built/tls.crt", key: "$built/tls.key"}}
E
docker-registry serve "$GUEST_DIR/registry.yml" &>"$GUEST_DIR/registry.log" &

until [ -n "$(ss -Hltn sport = 53)" ] && [ -n "$(ss -Hltn sport = 443)" ]; do
  ((SECONDS < 60)) || { cat "$GUEST_DIR"/{dns,registry}.log >&2; exit 1; }
  sleep 0.1
done
"$@"
