#!/bin/bash
# Usage: image.sh DIR     (as root)
# Builds DIR/root, a Debian 13 with the packages that matter in Debian's "genericcloud" image, and DIR/www/debian,
# a repository of the few packages that the guest may install. All come from the mirror that this machine's apt uses.
set -euo pipefail
dir=$(realpath "${1:?usage: image.sh DIR}")
root=$dir/root repository=$dir/www/debian suite=trixie

# shellcheck disable=SC2016 # apt expands this
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
[ -n "$mirror" ] || { echo "apt knows no Debian mirror: run apt-get update" >&2; exit 1; }

packages=(linux-image-cloud-amd64 grub-efi-amd64-bin init udev dbus libpam-systemd systemd-resolved libnss-resolve
  libnss-myhostname systemd-timesyncd netplan.io cloud-init cloud-guest-utils openssh-server sudo e2fsprogs apparmor
  unattended-upgrades iptables iproute2 iputils-ping linux-sysctl-defaults netbase ca-certificates curl zstd)
# In namespaces of its own, a build that is killed leaves no mount or process behind.
unshare --mount --pid --fork --kill-child --mount-proc \
  mmdebstrap --variant=minbase --skip=cleanup/apt/lists --include="${packages[*]}" "$suite" "$root" "deb $mirror $suite main"

# The repository holds all that a real `apt-get install` would fetch, recommended packages too.
mkdir -p "$repository/partial"
apt=(apt-get -q -o "Dir=$root" -o "Dir::State::status=$root/var/lib/dpkg/status" -o APT::Sandbox::User=root)
"${apt[@]}" -y -d -o APT::Install-Recommends=true -o "Dir::Cache::archives=$repository" install containerd containernetworking-plugins conntrack
cd "$repository"
rm -rf lock partial
for file in *%3a*; do [ ! -e "$file" ] || mv "$file" "${file/\%3a/_}"; done
apt-ftparchive packages . >Packages
apt-ftparchive release . >../Release
mv ../Release .

# Debian 13's etcd, for the image that images.sh makes.
cd "$dir"
"${apt[@]}" download etcd-server
dpkg --fsys-tarfile etcd-server_*.deb | tar -xO ./usr/bin/etcd >etcd
chmod +x etcd
rm etcd-server_*.deb
