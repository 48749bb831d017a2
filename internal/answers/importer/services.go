package importer

import (
	"cmp"
	"net"
	"strings"

	"snowiz/internal/answers"
)

// proxmoxHost is the inventory host whose address is Proxmox's.
const proxmoxHost = "proxmox_api"

// ansibleProxmox reads how to log in to Proxmox. The variables of its inventory host are in own.
func (im *importer) ansibleProxmox(v, own variables) {
	im.endpoint("proxmox.url",
		cmp.Or(own.named("ansible_host"), im.choose(v, "proxmox_api_host proxmox_api_url proxmox_url proxmox_host")),
		cmp.Or(own.named("ansible_port"), im.choose(v, "proxmox_api_port proxmox_port")))
	user, token := im.value(im.choose(v, "proxmox_api_user proxmox_user")), im.value(im.choose(v, "proxmox_api_token_id proxmox_token_id"))
	switch {
	case strings.Contains(token.text, "!"):
		im.put("proxmox.tokenID", token)
	case user.text != "" && token.text != "":
		im.set("proxmox.tokenID", user.text+"!"+token.text, token.from)
	case user.text != "":
		im.note(Dropped, user.from, "makes proxmox.tokenID only together with proxmox_api_token_id")
	case token.text != "":
		im.note(Dropped, token.from, "makes proxmox.tokenID only together with proxmox_api_user")
	}
	im.ansibleSecret(v, "proxmox.tokenSecret", "env:PROXMOX_TOKEN_SECRET", "proxmox_api_token_secret proxmox_token_secret")
	im.unverified(v.named("proxmox_validate_certs"), "proxmox")
	if id := im.value(v.named("sno_vm_id")); id.text != "" {
		im.note(Dropped, id.from, "%ssnowiz makes a new VM, unless you set vm.existing to have it install over that one", describeOld(id.text))
	}
}

func (im *importer) ansibleDNS(v variables) {
	if len(v.matching("opnsense_host opnsense_api_key opnsense_api_secret")) > 0 {
		im.set("dns.local.provider", answers.ProviderOPNsense, v.named("opnsense_host"))
		im.endpoint("dns.local.url", v.named("opnsense_host"), v.named("opnsense_api_port"))
		im.ansibleSecret(v, "dns.local.key", "env:OPNSENSE_KEY", "opnsense_api_key")
		im.ansibleSecret(v, "dns.local.secret", "env:OPNSENSE_SECRET", "opnsense_api_secret")
	}
	im.unverified(v.named("opnsense_ssl_verify"), "dns.local")
	if len(v.matching("haproxy_public_ip dme_account_key dme_account_secret")) > 0 {
		im.set("dns.public.provider", answers.ProviderDNSMadeEasy, v.named("haproxy_public_ip"))
		im.ansibleSecret(v, "dns.public.key", "env:DME_KEY", "dme_account_key")
		im.ansibleSecret(v, "dns.public.secret", "env:DME_SECRET", "dme_account_secret")
	}
}

func (im *importer) ansibleSecret(v variables, key, reference, names string) {
	places := v.secrets(names)
	if len(places) == 0 {
		im.refer(key, reference, field{})
	}
	for _, place := range places {
		im.refer(key, reference, place)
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
