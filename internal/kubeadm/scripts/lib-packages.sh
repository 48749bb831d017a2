# Comes before the scripts that install packages.

# apt_install PACKAGE... tries again while the package lists cannot be fetched. On a new machine, apt's own
# daily run may hold their lock; and when a mirror cannot be reached, `apt-get update` only warns, and exits 0.
apt_install() {
	export DEBIAN_FRONTEND=noninteractive
	for try in 1 2 3 4 5 6; do
		[ $try = 1 ] || { echo "$trouble; trying again"; sleep 10; }
		trouble=
		said=$(apt-get -q update 2>&1) || trouble="apt cannot update its package lists"
		echo "$said"
		mirrors=$(echo "$said" | sed -n 's/^Err:[0-9]* \([^ ]*\).*/\1/p' | sort -u | paste -sd ' ' -)
		[ -z "$mirrors" ] || trouble="apt cannot reach $mirrors"
		# The repository that failed may be one that these packages do not need.
		! apt-get -q -y -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install "$@" || return 0
		[ -n "$trouble" ] || fail "apt could not install $*"
	done
	fail "$trouble: check this machine's gateway, DNS and proxy, and the sources in /etc/apt"
}

install_packages() {
	if has apt-get; then
		apt_install "$@"
	elif has dnf; then
		dnf -y install "$@"
	else
		fail "this machine has neither apt-get nor dnf: install $* yourself"
	fi
}
