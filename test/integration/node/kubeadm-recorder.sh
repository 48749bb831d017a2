#!/bin/sh
# Runs the real kubeadm, and first notes its process, its arguments and the secrets in its configuration.
echo "$*" >>/var/log/kubeadm-arguments
[ "$1" != join ] || echo $$ >/run/kubeadm-join.pid
for word in "$@"; do
  [ ! -f "$word" ] || sed -n 's/^[ -]*\(token\|certificateKey\): *//p' "$word" | tr -d \" >>/var/log/kubeadm-secrets
done
exec /opt/kubernetes/kubeadm "$@"
