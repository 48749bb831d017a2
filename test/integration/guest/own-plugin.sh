#!/bin/sh
# Usage: own-plugin.sh     (on the guest, as root)
# Does what Flannel, Calico and Cilium do: puts a CNI plugin of its own in /opt/cni/bin, and makes it the pod network.
# The plugin notes each pod that it is called for, and leaves the work to the bridge.
set -eu
cat >/opt/cni/bin/own <<'EOF'
#!/bin/sh
echo "$CNI_COMMAND $CNI_ARGS" >>/var/log/own-plugin.log
exec /opt/cni/bin/bridge
EOF
chmod +x /opt/cni/bin/own
# The file is renamed within the folder: containerd reloads on a write or a rename there, but not when a file only appears.
cd /etc/cni/net.d
sed 's/"type": "bridge"/"type": "own"/' 10-snowiz.conflist >own.tmp
mv own.tmp 05-own.conflist
