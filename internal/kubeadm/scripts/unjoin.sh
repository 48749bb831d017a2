# Usage: OWNER. Undoes a join that was cut short, which kubeadm cannot carry on with.
# One that only outlived an earlier run has ended by the time this has the lock.
owned "$1"
if [ -e "$joined" ] || [ ! -e "$k8s/snowiz" ]; then exit 0; fi
echo "undoing a join that did not finish"
# Its etcd member leaves while it still runs, since the others may need it for a majority.
[ ! -e "$k8s/manifests/etcd.yaml" ] || timeout 120 kubeadm reset phase remove-etcd-member || true
stop_kubelet
# kubeadm would delete the marker too, and a kill before it is back would leave a cluster that is nobody's.
kubeadm reset phase cleanup-node --cri-socket "$cri_socket" --cert-dir /nonexistent
find "$k8s/pki" -type f ! -path "$marker" -delete
rm -rf /var/lib/etcd/member "$k8s/snowiz"
