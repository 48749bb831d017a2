# Usage: OWNER VERSION IMAGE_REPOSITORY. Installs what is missing. A containerd that is there keeps its settings.
owned "$1"
if ! has containerd; then
	systemd || fail "containerd is missing, and without systemd snowiz cannot run it: install and start it"
	pause=$(kubeadm config images list --kubernetes-version "$2" ${3:+--image-repository "$3"} | grep /pause:)
	# These files are written first, so that the package starts containerd with them.
	settings=/etc/containerd/config.toml
	[ ! -e $settings ] || ours $settings || set_aside $settings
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

packaged_plugins() { for d in /usr/lib/cni /usr/libexec/cni; do [ ! -x $d/bridge ] || { echo $d; return; }; done; }
programs="containerd iptables"
case $2 in v1.31.*) programs="$programs conntrack" ;; esac # the last kubeadm that asks for it
set --
for p in $programs; do has "$p" || set -- "$@" "$p"; done
[ -z "$(missing_plugins "$(cni_dirs)")" ] || [ -n "$(packaged_plugins)" ] || set -- "$@" containernetworking-plugins
[ $# = 0 ] || install_packages "$@"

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
