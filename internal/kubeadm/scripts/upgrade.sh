# Usage: OWNER VERSION TARGET IGNORED. Upgrades the node's control plane or kubelet settings with the kubeadm of VERSION.
# With TARGET, it is the first control plane, and upgrades the cluster. IGNORED lists kubeadm's checks to pass over.
owned "$1"
upgraded=$k8s/snowiz-upgraded
[ "$(cat "$upgraded" 2>/dev/null)" != "$2" ] || exit 0
# kubeadm rewrites the static pods, and would drop the patches unless it is given them again.
version=$2 target=$3
set -- --patches "$k8s/snowiz/patches" ${4:+--ignore-preflight-errors "$4"}
mkdir -p "$k8s/snowiz/patches"
if [ -n "$target" ]; then
	kubeadm upgrade apply "$target" --yes "$@"
else
	kubeadm upgrade node "$@"
fi
printf %s "$version" | put "$upgraded" 644
