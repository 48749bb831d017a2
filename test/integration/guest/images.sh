#!/bin/bash
# Usage: images.sh DIR BUILT     (inside lan.sh; BUILT is the folder of image.sh and disk.sh)
# Packs the programs on PATH as the seven images that kubeadm asks for, and pushes them to the LAN's registry.
set -euo pipefail
work=$(realpath "${1:?usage: images.sh DIR BUILT}")/images built=$(realpath "${2:?usage: images.sh DIR BUILT}")
wanted=$(kubeadm config images list --kubernetes-version "$(kubeadm version -o short)" --image-repository registry.lab.test/k8s)
mkdir "$work"
trap 'rm -rf "$work"' EXIT

# blob FILE moves a file into the image, and prints the fields that describe it.
blob() {
  local sum
  sum=$(sha256sum <"$1" | cut -c1-64)
  echo "\"digest\":\"sha256:$sum\",\"size\":$(stat -c%s "$1")"
  mv "$1" "${1%/*}/$sum"
}

# image NAME ENTRYPOINT SOURCE:DESTINATION... makes one uncompressed layer, since gunzip is slow under emulation.
image() {
  local dir=$work/$1 type=application/vnd.oci.image file layer
  mkdir -p "$dir"/fs/{tmp,etc,run}
  chmod 1777 "$dir/fs/tmp"
  cp -L --parents /lib64/ld-linux-x86-64.so.2 "$dir/fs"
  for file in "${@:3}"; do
    mkdir -p "$dir/fs$(dirname "${file#*:}")"
    cp -rL "${file%%:*}" "$dir/fs${file#*:}"
    # A script, a folder or a static program has no libraries.
    ldd "${file%%:*}" 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | xargs -r cp -L --parents -t "$dir/fs" || true
  done
  tar -C "$dir/fs" -cf "$dir/layer" .
  layer=$(blob "$dir/layer")
  cat >"$dir/config" <<E
{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/bin:/usr/sbin:/bin"],"Entrypoint":$2},
 "rootfs":{"type":"layers","diff_ids":[$(cut -d, -f1 <<<"${layer#*:}")]}}
E
  cat >"$dir/manifest.json" <<E
{"schemaVersion":2,"mediaType":"$type.manifest.v1+json","config":{"mediaType":"$type.config.v1+json",$(blob "$dir/config")},
 "layers":[{"mediaType":"$type.layer.v1.tar",$layer}]}
E
  echo 'Directory Transport Version: 1.1' >"$dir/version"
  SSL_CERT_FILE=$built/tls.crt skopeo copy -q --retry-times 5 --preserve-digests "dir:$dir" "docker://$(grep "/$1:" <<<"$wanted")"
}

# This etcd and CoreDNS are older than kubeadm expects. A wrapper drops the settings that they do not know.
cat >"$work/etcd.sh" <<'E'
#!/bin/busybox sh
for a; do shift; case $a in --feature-gates=* | --watch-progress-notify-interval=*) ;; *) set -- "$@" "$a" ;; esac; done
exec /real "$@"
E
# CoreDNS cannot reload a Corefile that it read from standard input.
cat >"$work/coredns.sh" <<'E'
#!/bin/busybox sh
exec 3<<END
$(/bin/busybox grep -v -e '^ *disable ' -e '^ *reload$' "$2")
END
exec /real -conf stdin <&3
E
chmod +x "$work"/*.sh

busybox=$(command -v busybox):/bin/busybox bin=/usr/local/bin lib=/usr/lib/x86_64-linux-gnu
# As PID 1, a bare sleep would ignore SIGTERM and add 90 seconds to each shutdown.
image pause '["/bin/busybox","sh","-c","trap exit TERM INT; /bin/busybox sleep 2147483647 & wait"]' "$busybox"
image etcd '[]' "$busybox" "$work/etcd.sh:$bin/etcd" "$built/etcd:/real"
image coredns '["/coredns"]' "$busybox" "$work/coredns.sh:/coredns" "$(command -v coredns):/real"
for name in kube-apiserver kube-controller-manager kube-scheduler; do image $name '[]' "$(command -v $name):$bin/$name"; done
image kube-proxy '[]' "$(command -v kube-proxy):$bin/kube-proxy" /usr/sbin/xtables-nft-multi:/usr/sbin/ip{,6}tables{,-save,-restore} \
  $lib/xtables:$lib/xtables $lib/libm.so.6:$lib/libm.so.6 /etc/protocols:/etc/protocols
