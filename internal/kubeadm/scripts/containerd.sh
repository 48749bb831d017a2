# Usage: OWNER VERSION IMAGE_REPOSITORY. Installs what is missing. A containerd that is there keeps its settings.
owned "$1"
if ! has containerd; then
	systemd || fail "containerd is missing, and without systemd snowiz cannot run it: install and start it"
	pause=$(kubeadm config images list --kubernetes-version "$2" ${3:+--image-repository "$3"} | grep /pause:)
	# These files are written first, so that the package starts containerd with them.
	settings=/etc/containerd/config.toml
	[ ! -e $settings ] || grep -q '^# Written by snowiz' $settings || set_aside $settings
	put $settings 644 <<-EOT
		# Written by snowiz.
		version = 2
		[plugins."io.containerd.grpc.v1.cri"]
		  sandbox_image = "$pause"
		[plugins."io.containerd.grpc.v1.cri".cni]
		  # Pod networks put their plugins here. Debian's containerd would look only in /usr/lib/cni.
		  bin_dir = "/opt/cni/bin"
		[plugins."io.containerd.grpc.v1.cri".registry]
		  config_path = "/etc/containerd/certs.d"
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
		  runtime_type = "io.containerd.runc.v2"
		[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
		  SystemdCgroup = true
	EOT
	put /etc/systemd/system/containerd.service.d/10-snowiz.conf 644 <<-EOT
		# Pods inherit this limit. Under Debian's "infinity", programs that size a table by it run out of memory.
		[Service]
		LimitNOFILE=1048576
	EOT
fi

# apt_install PACKAGE... tries again while the package lists cannot be fetched. On a new machine, apt's own
# daily run may hold their lock; and when a mirror cannot be reached, `apt-get update` only warns, and exits 0.
apt_install() {
	export DEBIAN_FRONTEND=noninteractive
	for try in 1 2 3 4 5 6; do
		[ $try = 1 ] || { echo "$trouble; trying again"; sleep 10; }
		trouble=
		said=$(apt-get -q update 2>&1) || trouble="apt cannot update its package lists"
		echo "$said"
		mirrors=$(echo "$said" | sed -n 's/^Err:[0-9]* \([^ ]*\).*/\1/p' | sort -u | paste -sd ' ' -)
		[ -z "$mirrors" ] || trouble="apt cannot reach $mirrors"
		# The repository that failed may be one that these packages do not need.
		! apt-get -q -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install "$@" || return 0
		[ -n "$trouble" ] || fail "apt could not install $*"
	done
	fail "$trouble: check this machine's gateway, DNS and proxy, and the sources in /etc/apt"
}

packaged_plugins() { for d in /usr/lib/cni /usr/libexec/cni; do [ ! -x $d/bridge ] || { echo $d; return; }; done; }
programs="containerd iptables"
case $2 in v1.31.*) programs="$programs conntrack" ;; esac # the last kubeadm that asks for it
set --
for p in $programs; do has "$p" || set -- "$@" "$p"; done
[ -z "$(missing_plugins "$(cni_dirs)")" ] || [ -n "$(packaged_plugins)" ] || set -- "$@" containernetworking-plugins
if [ $# -gt 0 ]; then
	if has apt-get; then
		apt_install "$@"
	elif has dnf; then
		dnf -y install "$@"
	else
		fail "this machine has neither apt-get nor dnf: install $* yourself"
	fi
fi

# The bridge needs four, and other pod networks count on the rest of the standard set.
dirs=$(cni_dirs)
if [ -n "$(missing_plugins "$dirs")" ]; then
	dir=$(echo "$dirs" | head -n 1) source=$(packaged_plugins)
	[ -n "$source" ] || fail "no package brought the CNI plugins: put them in $dir"
	for p in "$source"/*; do [ -e "$dir/${p##*/}" ] || put "$dir/${p##*/}" 755 <"$p"; done
fi

! systemd || systemctl enable --now containerd
for _ in $(seq 10); do
	! containerd_answers || exit 0
	sleep 1
done
fail "containerd does not answer at /run/containerd/containerd.sock: start it"
