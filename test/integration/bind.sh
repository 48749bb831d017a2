#!/bin/bash
# Usage: bind.sh DIR COMMAND...     (as root)
# Runs COMMAND where only loopback leads anywhere, beside a BIND for lab.test and a Pebble that asks it.
# They end with COMMAND. DIR gets snowiz.key, which may change only the names of sno.lab.test, and pebble.crt.
set -euo pipefail
[ -n "${BIND_DIR:-}" ] || BIND_DIR=$(realpath "${1:?usage: bind.sh DIR COMMAND...}") \
  exec setpriv --pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
shift
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
ip link set lo up
ip address add 192.0.2.13/32 dev lo

(
  cd "$BIND_DIR"
  echo 'nameserver 192.0.2.13' >resolv.conf
  mount --bind resolv.conf /etc/resolv.conf
  tsig-keygen snowiz >snowiz.key
  cat >lab.test <<'Z'
$TTL 60
@ SOA ns hostmaster 1 60 60 600 60
@ NS ns
ns A 192.0.2.13
git.sno A 192.0.2.21
_acme-challenge.apps.sno TXT "somebody else's"
Z
  cat >named.conf <<C
include "$BIND_DIR/snowiz.key";
controls { };
options {
  directory "$BIND_DIR"; pid-file none; session-keyfile none; listen-on { 192.0.2.13; }; listen-on-v6 { none; };
  recursion no; dnssec-validation no; notify no; allow-transfer { none; };
};
zone lab.test { type primary; file "lab.test"; update-policy { grant snowiz subdomain sno.lab.test A AAAA TXT; }; };
C
  named -g -n 1 -c "$BIND_DIR/named.conf" &>named.log &

  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=pebble -addext subjectAltName=IP:127.0.0.1 \
    -keyout pebble.key -out pebble.crt 2>/dev/null
  # Its certificates last 30 seconds, so that one comes due.
  echo '{"pebble": {"listenAddress": "127.0.0.1:14000", "managementListenAddress": "127.0.0.1:15000",
    "certificate": "pebble.crt", "privateKey": "pebble.key", "certificateValidityPeriod": 30}}' >pebble.json
  PEBBLE_VA_NOSLEEP=1 PEBBLE_AUTHZREUSE=0 pebble -config pebble.json -dnsserver 192.0.2.13:53 &>pebble.log &

  until grep -qs ' running$' named.log && [ -n "$(ss -Hltn sport = 14000)" ]; do
    ((SECONDS < 60)) || { cat named.log pebble.log >&2; exit 1; }
    sleep 0.1
  done
)
"$@"
