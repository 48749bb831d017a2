# Usage: OWNER SHA256 PODS <ROUTES. Routes other nodes' pod ranges to them, now and after each boot. A line is "RANGE ADDRESS".
owned "$1"
content=$(cat)
[ "$(printf %s "$content" | sha256sum)" = "$2  -" ] || fail "$routes arrived damaged"
printf %s "$content" | put "$routes" 644
program=/usr/local/sbin/snowiz-routes
put $program 755 <<EOT
#!/bin/sh -e
# Written by snowiz. Keeps the routes that $routes lists.
export PATH=$PATH
# The bridge masquerades all that leaves a node. This exempts traffic between pods, unless kube-proxy has marked it.
rule="POSTROUTING -t nat -s $3 -d $3 ! -o snowiz0 -m mark ! --mark 0x4000/0x4000 -j ACCEPT"
if [ "\$1" = remove ]; then
	ip route flush proto $route_protocol
	iptables -w -D \$rule 2>/dev/null || true
	exit
fi
iptables -w -C \$rule 2>/dev/null || iptables -w -I \$rule
ip route show proto $route_protocol | while read -r range _; do grep -q "^\$range " $routes || ip route delete "\$range"; done
grep '^[0-9]' $routes | while read -r range address; do ip route replace "\$range" via "\$address" proto $route_protocol; done
EOT
$program
if systemd; then
	put /etc/systemd/system/snowiz-routes.service 644 <<-EOT
		[Unit]
		Description=Routes to the pods of other nodes
		After=network.target

		[Service]
		# A network manager drops the routes whenever it sets the card up again.
		ExecStart=/bin/sh -c 'while :; do $program; sleep 15; done'
		Restart=always

		[Install]
		WantedBy=multi-user.target
	EOT
	systemctl daemon-reload
	systemctl enable --now snowiz-routes
fi
