# Usage: OWNER SYSCTL... Prepares the kernel, now and for each boot.
owned "$1"; shift
printf '%s\n' overlay br_netfilter | put /etc/modules-load.d/snowiz.conf 644
grep -qw overlay /proc/filesystems || modprobe overlay
[ -d /proc/sys/net/bridge ] || modprobe br_netfilter

# Turning IPv6 forwarding on drops a default route that came from router advertisements, unless accept_ra is 2 by then.
# Where accept_ra is 0, a network manager reads the advertisements, and its routes stay.
keep_advertised_routes() {
	for device in $(ip -6 route show default proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p' | sort -u); do
		key=net/ipv6/conf/$device/accept_ra
		[ "$(cat "/proc/sys/$key")" = 0 ] || echo "$key = 2"
	done
}
settings=$(
	case $* in *net/ipv6/conf/all/forwarding*) keep_advertised_routes ;; esac
	printf '%s = 1\n' "$@"
)
echo "$settings" | put /etc/sysctl.d/99-snowiz.conf 644
echo "$settings" | while read -r key _ value; do
	echo "setting $key to $value"
	echo "$value" >"/proc/sys/$key"
done

fstab_swap='^[[:space:]]*[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap[[:space:]]'
! grep -Eqs "$fstab_swap" /etc/fstab || sed -i -E "s/$fstab_swap/#snowiz# &/" /etc/fstab
if swapping; then
	echo "turning swap off"
	# systemd also finds swap partitions and zram without fstab.
	if systemd && [ ! -L /etc/systemd/system/swap.target ]; then
		put "$masked_swap" 644 </dev/null
		systemctl mask swap.target
	fi
	swapoff -a
fi
