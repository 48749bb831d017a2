# Usage: OWNER. Undoes a join that was cut short, which kubeadm cannot carry on with.
# One that only outlived an earlier run has ended by the time this has the lock.
owned "$1"
if [ -e "$joined" ] || [ ! -e "$k8s/snowiz" ]; then exit 0; fi
echo "undoing a join that did not finish"

# ask_etcd PEER_URL CALL BODY calls the JSON gateway of that peer's etcd.
ask_etcd() {
	pki=$k8s/pki/etcd
	curl --silent --show-error --fail --globoff --noproxy '*' --max-time 10 --cacert "$pki/ca.crt" \
		--cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key" --data "$3" "${1%:*}:2379/v3/cluster/member/$2"
}

# leave_etcd succeeds once another member has said that this node is none.
leave_etcd() {
	own=$(etcd_flag initial-advertise-peer-urls)
	for peer in $(etcd_flag initial-cluster | tr , '\n' | cut -d= -f2 | grep -vxF "$own"); do
		members=$(ask_etcd "$peer" list '{}') || continue
		id=$(echo "$members" | tr -d ' \n' | tr '{' '\n' | grep -F "\"$own\"" | sed 's/.*"ID":"\([0-9]*\)".*/\1/')
		[ -n "$id" ] || return 0
		ask_etcd "$peer" remove "{\"ID\": \"$id\"}" >/dev/null && return
	done
	return 1
}

# Its etcd member leaves while it still runs, since the others may need it for a majority. kubeadm's
# remove-etcd-member will not do: until the Node is registered, it erases the data, keeps the member and exits 0.
if [ -n "$(etcd_flag initial-cluster)" ]; then
	has curl || install_packages curl
	for try in $(seq 10); do
		! leave_etcd || break
		[ "$try" != 10 ] || fail "this node's etcd member could not leave, so nothing was undone: see that the kubelet runs on each control plane, and that port 2379 is open between them"
		sleep 2
	done
fi
data=$(etcd_flag data-dir)
stop_kubelet
# kubeadm would delete the marker too, and a kill before it is back would leave a cluster that is nobody's.
kubeadm reset phase cleanup-node --cri-socket "$cri_socket" --cert-dir /nonexistent
find "$k8s/pki" -type f ! -path "$marker" -delete
rm -rf "${data:-/var/lib/etcd}/member" "$k8s/snowiz"
