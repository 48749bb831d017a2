#!/bin/bash
# Usage: disk.sh DIR     (as root)
# Turns DIR/root, from image.sh, into the UEFI disk DIR/www/cloud/guest.qcow2. It needs no loop device.
set -euo pipefail
dir=$(realpath "${1:?usage: disk.sh DIR}")
root=$dir/root raw=$dir/disk.raw partition=6f1d2c3b-0000-4000-8000-000000000001
put() { mkdir -p "$root${1%/*}"; cat >"$root$1"; }

# Unlike Debian's image, this one knows only the test's LAN: its mirror, its registry's certificate, and no time server.
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=registry.lab.test \
  -addext subjectAltName=DNS:registry.lab.test -keyout "$dir/tls.key" -out "$dir/tls.crt"
put /usr/local/share/ca-certificates/lan.crt <"$dir/tls.crt"
chroot "$root" update-ca-certificates
rm -rf "$root"/var/lib/apt/lists/* "$root"/var/cache/apt/*.bin "$root"/etc/apt/sources.list "$root"/etc/ssh/ssh_host_*
put /etc/apt/sources.list.d/lan.list <<<'deb [trusted=yes] http://mirror.lab.test/debian ./'
put /etc/systemd/timesyncd.conf.d/lan.conf <<<$'[Time]\nFallbackNTP='
put /etc/cloud/cloud.cfg.d/99-lan.cfg <<'E'
datasource_list: [NoCloud, None] # so that it never asks for a metadata service
apt: {preserve_sources_list: true}
system_info: {default_user: {name: debian, shell: /bin/bash, lock_passwd: true, sudo: "ALL=(ALL) NOPASSWD:ALL"}}
E
put /etc/fstab <<<"PARTUUID=$partition / ext4 rw,discard,errors=remount-ro,x-systemd.growfs 0 1"
: >"$root/etc/machine-id"
: >"$root/etc/hostname"
ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
chroot "$root" systemctl -q enable systemd-networkd systemd-resolved

# Under emulation, each of AppArmor's hundred desktop profiles takes a third of a second to load, and page-table
# isolation and any clock but the TSC are very slow. The profiles that touch containers stay.
find "$root/etc/apparmor.d" -maxdepth 1 -type f ! -name runc ! -name unprivileged_userns -delete
# With a thread for each CPU, QEMU now and then runs code that the booting kernel is just patching, and the kernel
# panics. panic=1 boots it again.
put /tmp/grub.cfg <<E
search --label --set=root root
linux /vmlinuz root=PARTUUID=$partition ro console=ttyS0,115200 quiet panic=1 mitigations=off tsc=reliable clocksource=tsc audit=0 cryptomgr.notests init_on_alloc=0
initrd /initrd.img
boot
E
chroot "$root" grub-mkimage -O x86_64-efi -p / -c /tmp/grub.cfg -o /tmp/BOOTX64.EFI part_gpt ext2 search linux boot

truncate -s 3G "$raw"
sfdisk -q "$raw" <<E
label: gpt
${raw}15: start=2048, size=65536, type=uefi
${raw}1: start=67584, size=6000000, uuid=$partition
E
mformat -i "$raw@@1M" -T 65536 ::
mmd -i "$raw@@1M" ::EFI ::EFI/BOOT
mcopy -i "$raw@@1M" "$root/tmp/BOOTX64.EFI" ::EFI/BOOT/
rm "$root"/tmp/*
mke2fs -q -t ext4 -L root -d "$root" -E offset=$((67584 * 512)) "$raw" 3000000k

mkdir -p "$dir/www/cloud"
cd "$dir/www/cloud"
qemu-img convert -O qcow2 "$raw" guest.qcow2
sha512sum guest.qcow2 >SHA512SUMS
rm -rf --one-file-system "$raw" "$root"
