# Usage: LOCK SYSCTL... Prints all that the steps judge by, as "KEY VALUE" lines. It changes nothing and prints no secret.
# A command of an earlier run gets a moment to end, so that half its work is not mistaken for a result.
[ ! -e "$1" ] || flock -s -w 5 "$1" true 2>/dev/null || true
shift
echo "system $(uname -s)"
echo "arch $(uname -m)"
echo "hostname $(uname -n)"
echo "fqdn $(timeout 2 hostname -f 2>/dev/null)"
echo "account $account"
echo "cores $(getconf _NPROCESSORS_ONLN)"
awk '$1 == "MemTotal:" { print "memory", $2 }' /proc/meminfo
awk '$1 == "btime" { print "booted", $2 }' /proc/stat
df -Pk /var/lib | awk 'NR == 2 { print "disk", $4 }'
echo "${SSH_CONNECTION:-}" | awk 'NF == 4 { print "address", $3 }'
ip -o route show default 2>/dev/null | sed -n 's/.* src \([^ ]*\).*/address \1/p'
ip -o addr show scope global 2>/dev/null | awk '{ sub("/.*", "", $4); print "address", $4 }'
ip -o -4 addr show scope global 2>/dev/null | awk '{ print "interface", $4, $2 }'
ip route show proto "$route_protocol" 2>/dev/null | awk '{ print "route", $1, $3 }'
! systemd || echo "systemd"
[ ! -d /sys/fs/cgroup/memory ] || [ -e /sys/fs/cgroup/cgroup.controllers ] || echo "cgroup-v1"
[ ! -f "$marker" ] || echo "owner $(cat "$marker")"
echo "cluster $(cluster_sign)"

! swapping || echo "kernel turn swap off"
grep -qw overlay /proc/filesystems || echo "kernel load overlay"
[ -d /proc/sys/net/bridge ] || echo "kernel load br_netfilter"
for key in "$@"; do
	[ "$(cat "/proc/sys/$key" 2>/dev/null)" = 1 ] || echo "kernel set $key"
done

! has kubeadm || echo "program kubeadm $(kubeadm version -o short)"
! has kubelet || echo "program kubelet $(kubelet --version | cut -d' ' -f2)"
! has kubectl || echo "program kubectl $(kubectl version --client 2>/dev/null | sed -n 's/^Client Version: //p')"

for p in containerd iptables; do has $p || echo "missing $p"; done
dirs=$(cni_dirs)
echo "$dirs" | sed 's/^/cni-dir /'
[ -z "$(missing_plugins "$dirs")" ] || echo "missing CNI plugins"
if containerd_answers; then
	echo "containerd"
	! ctr plugins ls | grep -Eq '^io.containerd.grpc.v1 +cri .* ok' || echo "cri"
	! containerd_setting SystemdCgroup | grep -q true || echo "systemd-cgroup"
fi

if keepalived_runs; then
	if ours "$keepalived_config"; then echo "keepalived"; else echo "foreign-keepalived"; fi
fi
! kubelet_runs || echo "kubelet"
if [ -e /var/lib/kubelet/pki/kubelet-client-current.pem ] && ! grep -qs kubelet-client-current.pem "$k8s/kubelet.conf"; then
	echo "kubelet-unfinalized"
fi
if credential=$(grep -s client-certificate-data "$k8s/admin.conf") && grep -qsF "${credential##* }" "$user_config"; then
	echo "user-config $(stat -L -c '%U %a' "$user_config")"
fi

find "$k8s" /etc/cni/net.d /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env "$keepalived_config" "$routes" \
	-path "$k8s/tmp" -prune -o -type f -size +0 -exec sha256sum {} + 2>/dev/null | sed 's/^/file /'
for f in "$k8s"/pki/*.crt "$k8s"/pki/etcd/*.crt; do
	[ ! -s "$f" ] || echo "certificate $f $(sed -n '/BEGIN CERT/,/END CERT/p' "$f" | base64 | tr -d '\n')"
done
