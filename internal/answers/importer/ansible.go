package importer

import (
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/answers/yamldoc"
)

// proxmoxHost is the inventory host whose address is Proxmox's.
const proxmoxHost = "proxmox_api"

// variables are Ansible's, by name. The Proxmox host's own are under proxmox_api.NAME.
type variables map[string]field

var (
	ourVariable = regexp.MustCompile(`^(vault_)?(ocp|sno|proxmox|opnsense|haproxy|dme)_`)
	hostVars    = regexp.MustCompile(`(^|/)` + proxmoxHost + `(\.ya?ml|/[^/]+)?$`)
)

// collect takes the variables from a variable file, an inventory or a playbook,
// and reports whether any is about the cluster.
func (v variables) collect(im *importer, root field) bool {
	found := variables{}
	if plays := root.items(); plays != nil {
		for _, play := range plays {
			found.addGroup(play.get("vars"), false)
		}
	} else {
		found.addGroup(root, hostVars.MatchString(root.file))
	}
	names := slices.Sorted(maps.Keys(found))
	if !slices.ContainsFunc(names, ourVariable.MatchString) {
		return false
	}
	for _, name := range names {
		if earlier := v[name]; earlier.node != nil && earlier.node.Value != found[name].node.Value {
			im.note(Dropped, earlier, "%s sets it again, and wins", root.file)
		}
		v[name] = found[name]
	}
	return true
}

func (v variables) addGroup(group field, isProxmox bool) {
	for key, value := range yamldoc.Pairs(group.node) {
		f := field{file: group.file}.child(key.Value, value)
		switch {
		case f.node == nil:
		case f.hasAny("hosts", "children", "vars"):
			v.addInventory(f)
		case key.Value == proxmoxHost:
			v.addGroup(f, true)
		case isProxmox && (key.Value == "ansible_host" || key.Value == "ansible_port"):
			f.path = proxmoxHost + "." + f.path
			v[f.path] = f
		case !strings.HasPrefix(key.Value, "ansible_"): // how Ansible connects is not about the cluster
			v[f.path] = f
		}
	}
}

func (v variables) addInventory(group field) {
	v.addGroup(group.get("vars"), false)
	for name, child := range yamldoc.Pairs(group.get("children").node) {
		v.addInventory(group.child(name.Value, child))
	}
	for name, host := range yamldoc.Pairs(group.get("hosts").node) {
		v.addGroup(group.child(name.Value, host), name.Value == proxmoxHost)
	}
}

func (v variables) hasAny(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return v[name].node != nil && (v[name].node.Value != "" || v[name].node.Content != nil)
	})
}

func (im *importer) ansible(v variables) {
	if len(v) == 0 {
		return
	}
	for _, pair := range [][2]string{
		{"ocp_cluster_name", "cluster.name"}, {"ocp_base_domain", "cluster.baseDomain"}, {"ocp_version", "cluster.version"},
		{"ocp_install_checksum", "tools.installerSHA256"}, {"ocp_client_checksum", "tools.clientSHA256"}, {"ocp_dns_ttl", "dns.public.ttl"},
		{"sno_gateway", "node.gateway"}, {"sno_nameserver", "node.nameservers"}, {"sno_mac", "node.mac"}, {"sno_vm_name", "vm.name"},
		{"sno_bridge", "proxmox.bridge"}, {"sno_vlan", "proxmox.vlan"}, {"sno_credentials_dir", "backup.dir"},
		{"proxmox_node", "proxmox.node"}, {"proxmox_iso_storage", "proxmox.isoStorage"}, {"haproxy_public_ip", "dns.public.address"},
	} {
		im.take(pair[1], v[pair[0]])
	}
	im.address(v["sno_ip"], im.text(v["sno_ip"]), im.text(v["sno_prefix_length"]))
	if strings.Contains(im.draft.Get("cluster.version"), "okd") {
		im.set("cluster.distribution", string(answers.OKD), v["ocp_version"])
	} else {
		im.ansibleSecret(v, "cluster.pullSecret", pullSecretFile, "ocp_pull_secret")
	}
	if im.draft.Get("backup.dir") != "" {
		im.note(Changed, v["sno_credentials_dir"], "backup.dir is a folder on this workstation; set backup.ssh if it is on another host")
	}
	im.ansibleProxmox(v)
	im.ansibleDNS(v)
	for _, name := range slices.Sorted(maps.Keys(v)) {
		im.drop(v[name], "snowiz has no such setting")
	}
}

func (im *importer) ansibleProxmox(v variables) {
	im.endpoint("proxmox.url", v[proxmoxHost+".ansible_host"], v[proxmoxHost+".ansible_port"])
	user, token := im.text(v["proxmox_api_user"]), im.text(v["proxmox_api_token_id"])
	switch {
	case strings.Contains(token, "!"):
		im.set("proxmox.tokenID", token, v["proxmox_api_token_id"])
	case user != "" && token != "":
		im.set("proxmox.tokenID", user+"!"+token, v["proxmox_api_token_id"])
	case user != "":
		im.note(Dropped, v["proxmox_api_user"], "makes proxmox.tokenID only together with proxmox_api_token_id")
	case token != "":
		im.note(Dropped, v["proxmox_api_token_id"], "makes proxmox.tokenID only together with proxmox_api_user")
	}
	im.ansibleSecret(v, "proxmox.tokenSecret", "env:PROXMOX_TOKEN_SECRET", "proxmox_api_token_secret")
	im.unverified(v["proxmox_validate_certs"], "proxmox")
	if id := im.text(v["sno_vm_id"]); id != "" {
		im.note(Dropped, v["sno_vm_id"], "%ssnowiz makes a new VM, unless you set vm.existing to have it install over that one", describeOld(id))
	}
}

func (im *importer) ansibleDNS(v variables) {
	if v.hasAny("opnsense_host", "opnsense_api_key", "opnsense_api_secret") {
		im.set("dns.local.provider", answers.ProviderOPNsense, v["opnsense_host"])
		im.endpoint("dns.local.url", v["opnsense_host"], v["opnsense_api_port"])
		im.ansibleSecret(v, "dns.local.key", "env:OPNSENSE_KEY", "opnsense_api_key")
		im.ansibleSecret(v, "dns.local.secret", "env:OPNSENSE_SECRET", "opnsense_api_secret")
	}
	im.unverified(v["opnsense_ssl_verify"], "dns.local")
	if v.hasAny("haproxy_public_ip", "dme_account_key", "dme_account_secret") {
		im.set("dns.public.provider", answers.ProviderDNSMadeEasy, v["haproxy_public_ip"])
		im.ansibleSecret(v, "dns.public.key", "env:DME_KEY", "dme_account_key")
		im.ansibleSecret(v, "dns.public.secret", "env:DME_SECRET", "dme_account_secret")
	}
}

// ansibleSecret also looks for the variable with vault_ before its name, as Ansible's guide advises.
func (im *importer) ansibleSecret(v variables, key, reference, name string) {
	plain, vault := v[name], v["vault_"+name]
	if plain.node != nil || vault.node == nil {
		im.refer(key, reference, plain)
	}
	if vault.node != nil {
		im.refer(key, reference, vault)
	}
}

func (im *importer) endpoint(key string, hostField, portField field) {
	host, port := im.text(hostField), im.text(portField)
	if host == "" {
		if port != "" {
			im.note(Dropped, portField, "%sadd it to %s together with the host", describeOld(port), key)
		}
		return
	}
	scheme, rest, ok := strings.Cut(host, "://")
	if !ok {
		scheme, rest = "https", host
	}
	rest, _, _ = strings.Cut(rest, "/")
	if _, own, err := net.SplitHostPort(rest); err == nil && port != "" && own != port {
		im.note(Dropped, portField, "%s has a port of its own", hostField.path)
	} else if err != nil && port != "" {
		rest = net.JoinHostPort(strings.Trim(rest, "[]"), port)
	}
	im.set(key, scheme+"://"+rest, hostField)
}

func (im *importer) unverified(f field, section string) {
	if im.text(f); f.isFalse() {
		im.note(Needed, f, "snowiz always verifies TLS; give %s.fingerprint or %[1]s.ca, or confirm the fingerprint in the wizard", section)
	}
}
