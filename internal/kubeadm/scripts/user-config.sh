# Usage: OWNER. Gives the SSH account a kubeconfig. One that it had is kept beside it.
owned "$1"
group=$(id -g "$account")
[ -d "${user_config%/*}" ] || install -d -m 700 -o "$account" -g "$group" "${user_config%/*}"
credential=$(grep client-certificate-data "$k8s/admin.conf")
if ! grep -qsF "${credential##* }" "$user_config"; then
	[ ! -e "$user_config" ] || set_aside "$user_config"
	put "$user_config" 600 <"$k8s/admin.conf"
fi
chown "$account:$group" "$user_config"
chmod 600 "$user_config"
