# Comes before each of the other scripts. All are POSIX sh, run as root with -e.
export PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:$PATH" LC_ALL=C
umask 022
k8s=/etc/kubernetes
config=$k8s/snowiz/kubeadm.yaml
# `kubeadm reset` empties pki, so the marker never outlives the cluster that it marks.
marker=$k8s/pki/snowiz-owner
masked_swap=/var/lib/snowiz/masked-swap
kubelet_pid=/run/snowiz-kubelet.pid
joined=$k8s/snowiz-joined
keepalived_config=/etc/keepalived/keepalived.conf
routes=/var/lib/snowiz/routes
route_protocol=83 # marks the routes to other nodes' pods as ours
cri_socket=unix:///run/containerd/containerd.sock
account=${SUDO_USER:-root}
user_config=$(getent passwd "$account" | cut -d: -f6)/.kube/config

fail() { echo "$*" >&2; exit 1; }
has() { command -v "$1" >/dev/null; }
systemd() { [ -d /run/systemd/system ]; }
listens() { grep -qs "^ *[0-9]*: [0-9A-F]*:$(printf %04X "$1") [0-9A-F:]* 0A " /proc/net/tcp /proc/net/tcp6; }
kubelet_runs() { grep -qsx kubelet /proc/[0-9]*/comm; }
keepalived_runs() { grep -qsx keepalived /proc/[0-9]*/comm; }
ours() { grep -qs '^# Written by snowiz' "$1"; }
etcd_flag() { sed -n "s/^ *- --$1=//p" "$k8s/manifests/etcd.yaml" 2>/dev/null || true; }
swapping() { [ -n "$(sed 1d /proc/swaps 2>/dev/null)" ]; }

# put FILE MODE replaces a file with standard input.
put() { mkdir -p "${1%/*}"; (umask 077; cat >"$1.new"); chmod "$2" "$1.new"; sync "$1.new"; mv -f "$1.new" "$1"; }

# set_aside FILE renames a file of the user's, and never over an earlier copy.
set_aside() {
	kept=$1.before-snowiz
	[ ! -e "$kept" ] || kept=$kept.$(date +%s)
	mv "$1" "$kept"
	echo "kept the earlier $1 as $kept"
}

# owned OWNER stops a script that is meant for another cluster or another build.
owned() { [ "$(cat "$marker" 2>/dev/null)" = "$1" ] || fail "this machine does not carry the marker of this build in $marker"; }

# cluster_sign prints what shows that there is a cluster here, if anything does.
cluster_sign() {
	for f in "$k8s"/manifests/*.yaml "$k8s"/kubelet.conf "$k8s"/admin.conf "$k8s"/pki/ca.crt /var/lib/etcd/member \
		/var/lib/rancher/k3s /var/lib/rancher/rke2 /var/lib/k0s /var/snap/microk8s/current; do
		[ ! -e "$f" ] || { echo "$f exists"; return; }
	done
	for port in 6443 10250; do
		! listens "$port" || { echo "port $port is in use"; return; }
	done
}

# stop_kubelet ends what the kubelet command started, unless its ID has passed to another process.
stop_kubelet() {
	pid=$(cat "$kubelet_pid" 2>/dev/null) || return 0
	for signal in TERM KILL; do
		for _ in $(seq 50); do
			grep -qs SNOWIZ_KUBELET=1 "/proc/$pid/environ" || break 2
			kill -s "$signal" -- "-$pid" 2>/dev/null || true
			sleep 0.2
		done
	done
	rm -f "$kubelet_pid"
}

# stop_keepalived ends a keepalived that runs without systemd.
stop_keepalived() {
	pid=$(cat /run/keepalived.pid 2>/dev/null) || return 0
	for _ in $(seq 50); do
		grep -qsx keepalived "/proc/$pid/comm" || break
		kill "$pid" 2>/dev/null || true
		sleep 0.2
	done
}

containerd_setting() { containerd config dump 2>/dev/null | grep "^ *$1" || true; }
# cni_dirs prints where containerd looks for CNI plugins: its bin_dir or, from version 2.1, its bin_dirs.
cni_dirs() { containerd_setting bin_dir | grep -o "/[^\"']*" || echo /opt/cni/bin; }
# missing_plugins DIRS prints the plugins that the bridge needs, and that are in none of the folders.
missing_plugins() {
	for p in bridge host-local loopback portmap; do
		for dir in $1; do [ ! -x "$dir/$p" ] || continue 2; done
		echo "$p"
	done
}
containerd_answers() { ctr --connect-timeout 2s version >/dev/null 2>&1; }
