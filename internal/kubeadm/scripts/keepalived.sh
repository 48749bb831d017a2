# Usage: OWNER SHA256 <CONFIG. Has keepalived hold the API's address.
owned "$1"
content=$(cat)
[ "$(printf %s "$content" | sha256sum)" = "$2  -" ] || fail "$keepalived_config arrived damaged"
if ! ours "$keepalived_config"; then
	! keepalived_runs || fail "this machine runs a keepalived of its own"
	[ ! -e "$keepalived_config" ] || set_aside "$keepalived_config"
fi
# The file comes first, so that the package starts keepalived with it.
printf %s "$content" | put "$keepalived_config" 644
set --
for p in keepalived curl; do has $p || set -- "$@" $p; done
[ $# = 0 ] || install_packages "$@"
keepalived --config-test
if systemd; then
	systemctl enable keepalived
	systemctl reload-or-restart keepalived
else
	stop_keepalived
	keepalived </dev/null >/dev/null 2>&1
fi
for _ in $(seq 50); do
	! keepalived_runs || exit 0
	sleep 0.2
done
fail "keepalived does not stay up"
