# Usage: OWNER. Removes the cluster, and the settings that snowiz made for it. Programs stay.
[ -e "$marker" ] || exit 0
owned "$1"
if cmp -s "$k8s/admin.conf" "$user_config"; then
	rm "$user_config"
	[ ! -e "$user_config.before-snowiz" ] || mv "$user_config.before-snowiz" "$user_config"
fi
rm -f /etc/modules-load.d/snowiz.conf /etc/sysctl.d/99-snowiz.conf
! grep -qs '^#snowiz# ' /etc/fstab || sed -i 's/^#snowiz# //' /etc/fstab

stop_kubelet
if systemd; then
	systemctl disable --now kubelet || true
	rm -f /etc/systemd/system/kubelet.service.d/20-snowiz.conf
	[ ! -e "$masked_swap" ] || systemctl unmask swap.target
fi
if ours "$keepalived_config"; then
	if systemd; then systemctl disable --now keepalived || true; else stop_keepalived; fi
	rm "$keepalived_config"
	[ ! -e "$keepalived_config.before-snowiz" ] || mv "$keepalived_config.before-snowiz" "$keepalived_config"
fi
if [ -e "$routes" ]; then
	! systemd || systemctl disable --now snowiz-routes || true
	[ ! -x /usr/local/sbin/snowiz-routes ] || /usr/local/sbin/snowiz-routes remove
	rm -f /etc/systemd/system/snowiz-routes.service /usr/local/sbin/snowiz-routes "$routes"
fi
# Nothing has run before there is a configuration.
if [ -d "$k8s/snowiz" ]; then
	rm -f "$joined" "$k8s/snowiz-upgraded"
	etcd=$(etcd_flag data-dir)
	# The whole of etcd goes, so no member needs to leave it, and trying takes minutes when the API is down.
	kubeadm reset --force --skip-phases remove-etcd-member --cri-socket "$cri_socket" \
		--kubeconfig /nonexistent --cleanup-tmp-dir
	rm -rf "${etcd:-/var/lib/etcd}/member"
fi
if [ -e /etc/cni/net.d/10-snowiz.conflist ]; then
	ip link delete snowiz0 2>/dev/null || true
	rm -rf /etc/cni/net.d/10-snowiz.conflist /var/lib/cni/networks/snowiz
fi
# These hold the registry's login. Its images stay.
for hosts in /etc/containerd/certs.d/*/hosts.toml; do
	! ours "$hosts" || rm -rf "${hosts%/*}"
done
rm -rf "$masked_swap" "$k8s/snowiz" "$marker"
