# Comes before the scripts that start the kubelet.
bootstrap=--bootstrap-kubeconfig=$k8s/bootstrap-kubelet.conf

# run_kubelet COMMAND runs the user's command. It is detached, so it may either start a service or be the kubelet.
run_kubelet() (
	set -a
	# shellcheck disable=SC1091
	. /var/lib/kubelet/kubeadm-flags.env
	[ ! -e "${bootstrap#*=}" ] || KUBELET_KUBEADM_ARGS="$KUBELET_KUBEADM_ARGS $bootstrap"
	SNOWIZ_KUBELET=1 setsid sh -c "$1" </dev/null >>/var/log/kubelet.log 2>&1 &
	echo $! >"$kubelet_pid"
)

# enable_kubelet gives systemd a kubelet that reads kubeadm's settings.
enable_kubelet() {
	program=$(command -v kubelet)
	units=/etc/systemd/system
	systemctl cat kubelet >/dev/null 2>&1 || put "$units/kubelet.service" 644 <<-EOT
		[Unit]
		Description=Kubernetes node agent
		Wants=network-online.target
		After=network-online.target containerd.service
		StartLimitIntervalSec=0

		[Service]
		ExecStart=$program
		Restart=always
		RestartSec=5

		[Install]
		WantedBy=multi-user.target
	EOT
	systemctl cat kubelet | grep -q "^ExecStart=$program .*KUBELET_KUBEADM_ARGS" || put "$units/kubelet.service.d/20-snowiz.conf" 644 <<-EOT
		[Service]
		EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
		EnvironmentFile=-/etc/default/kubelet
		ExecStart=
		ExecStart=$program $bootstrap --kubeconfig=$k8s/kubelet.conf --config=/var/lib/kubelet/config.yaml \$KUBELET_KUBEADM_ARGS \$KUBELET_EXTRA_ARGS
	EOT
	systemctl daemon-reload
	systemctl enable kubelet
}
