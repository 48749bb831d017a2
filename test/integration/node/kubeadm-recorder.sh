#!/bin/sh
# Runs the real kubeadm, and first notes its arguments and the secrets in its configuration.
# If there is a file /run/cut-join, the next join is killed when it prints that file's text.
echo "$*" >>/var/log/kubeadm-arguments
for word in "$@"; do
  [ ! -f "$word" ] || sed -n 's/^[ -]*\(token\|certificateKey\): *//p' "$word" | tr -d \" >>/var/log/kubeadm-secrets
done
if [ "$1" != join ] || [ ! -e /run/cut-join ]; then exec /opt/kubernetes/kubeadm "$@"; fi

text=$(cat /run/cut-join)
rm -f /run/cut-join /run/join-output
mkfifo /run/join-output
/opt/kubernetes/kubeadm "$@" >/run/join-output 2>&1 &
while read -r line; do
  case $line in *"$text"*) kill -9 $!; echo "$line"; break ;; esac
  echo "$line"
done </run/join-output
exit 137
