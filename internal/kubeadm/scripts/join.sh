# Usage: OWNER <TAR. Joins the cluster. The archive has the patches, the user's kubelet command and join.yaml.
owned "$1"
[ ! -e "$joined" ] || exit 0
dir=$k8s/snowiz
[ ! -e "$dir" ] || fail "an earlier join was cut short here; run again"
starter=
# join.yaml holds the token and the certificate key.
trap 'rm -f "$dir/join.yaml" "$dir/kubelet-command"; [ -z "$starter" ] || kill "$starter" 2>/dev/null || true' EXIT
mkdir -m 700 "$dir" "$dir/patches"
mkdir -p "$k8s/manifests"
tar -x -f - -C "$dir"
kubeadm config validate --config "$dir/join.yaml"

command=$(cat "$dir/kubelet-command")
if [ -n "$command" ]; then
	# Without systemd, kubeadm writes the kubelet's files and then only waits for it.
	rm -f /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/config.yaml
	(
		until [ -s /var/lib/kubelet/kubeadm-flags.env ] && [ -s /var/lib/kubelet/config.yaml ]; do sleep 0.2; done
		run_kubelet "$command"
	) </dev/null >/dev/null 2>&1 &
	starter=$!
else
	enable_kubelet
fi
kubeadm join --config "$dir/join.yaml"
starter=
echo "$1" | put "$joined" 644
