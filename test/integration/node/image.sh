#!/bin/bash
# Usage: image.sh ARCHIVE NAME ENTRYPOINT SRC:DST...
# Writes a one-layer image that holds the files and their libraries. ENTRYPOINT is a JSON list.
set -euo pipefail
archive=$1 name=$2 entrypoint=$3; shift 3
t=$(mktemp -d "$archive.XXXX"); trap 'rm -rf "$t"' EXIT
mkdir -p "$t"/fs/{tmp,etc,run,var}; chmod 1777 "$t/fs/tmp"
cp -L --parents /lib64/ld-linux-x86-64.so.2 "$t/fs" # the Kubernetes programs need it, though ldd calls them static
for f in "$@"; do
  mkdir -p "$t/fs$(dirname "${f#*:}")"; cp -rL "${f%%:*}" "$t/fs${f#*:}"
  { ldd "${f%%:*}" 2>/dev/null || true; } | awk '{for(i=1;i<=NF;i++) if($i~/^\//) print $i}' |
    xargs -r cp -L --parents -t "$t/fs"
done
tar -C "$t/fs" -cf "$t/layer.tar" .
sum=$(openssl dgst -sha256 -r "$t/layer.tar" | cut -d' ' -f1)
cat >"$t/config.json" <<E
{"architecture":"amd64","os":"linux","config":{"Env":["PATH=/usr/local/bin:/usr/sbin:/bin"],"Entrypoint":$entrypoint},
 "rootfs":{"type":"layers","diff_ids":["sha256:$sum"]}}
E
echo '[{"Config":"config.json","RepoTags":["'"$name"'"],"Layers":["layer.tar"]}]' >"$t/manifest.json"
tar -C "$t" -cf "$archive" manifest.json config.json layer.tar
