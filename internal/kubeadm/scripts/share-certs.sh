# Usage: OWNER <CONFIG. Stores the CAs in the cluster, encrypted with the configuration's certificate key.
owned "$1"
file=$(mktemp -p /run)
trap 'rm -f "$file"' EXIT
cat >"$file"
kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config "$file"
