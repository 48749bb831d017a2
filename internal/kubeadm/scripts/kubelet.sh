# Usage: OWNER <COMMAND. Starts the kubelet afresh: with the user's command if there is one, else through systemd.
owned "$1"
command=$(cat)
if [ -n "$command" ]; then
	stop_kubelet
	run_kubelet "$command"
	log() { tail -n 5 /var/log/kubelet.log; }
else
	enable_kubelet
	systemctl restart kubelet
	log() { journalctl --no-pager -o cat -n 5 -u kubelet; }
fi

absent=0
for _ in $(seq 300); do
	! listens 10250 || exit 0
	kubelet_runs || absent=$((absent + 1))
	[ $absent -lt 25 ] || { log; fail "the kubelet does not stay up"; }
	sleep 0.2
done
