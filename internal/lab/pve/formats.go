package pve

import (
	"cmp"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

const nicModels = "virtio|e1000|e1000e|rtl8139|vmxnet3"

func (f format) check(value string) (problem string) {
	if f.inline != nil {
		_, problem := f.inline.parse(value)
		return problem
	}
	if inline := propertyString(f.name); inline != nil {
		return format{inline: inline}.check(value)
	}
	list := strings.FieldsFunc(value, isSeparator)
	switch f.name {
	case "dns-name":
		return problemUnless(matches(`([a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?\.)*[a-zA-Z0-9]([a-zA-Z0-9-]*[a-zA-Z0-9])?`, value), "value does not look like a valid DNS name")
	case "pve-tag-list":
		return problemUnless(!slices.ContainsFunc(list, func(tag string) bool { return !matches(`(?i)[a-z0-9_][a-z0-9_+.-]*`, tag) }), "invalid characters in tag")
	case "address-list":
		return problemUnless(!slices.ContainsFunc(list, func(a string) bool { return !matches(`[0-9a-zA-Z:.-]+`, a) }), "value does not look like a valid address")
	case "urlencoded":
		_, err := url.PathUnescape(value)
		return problemUnless(err == nil && matches(`[-%a-zA-Z0-9_.!~*'()]*`, value), "invalid urlencoded string: "+value)
	case "mac-addr":
		return problemUnless(matches(`(?i)[0-9a-f][02468ace](:[0-9a-f]{2}){5}`, value), "value does not look like a valid unicast MAC address")
	case "uuid":
		return problemUnless(matches(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, value), "value does not match the regex pattern")
	case "serial":
		return problemUnless(len(value) <= 20, "value may only be 20 characters long")
	case "wwn":
		return problemUnless(matches(`0x[0-9a-fA-F]{16}`, value), "value does not match the regex pattern")
	case "vlan":
		return property{Type: "integer", Minimum: "1", Maximum: "4094"}.check(value)
	case "ip-config":
		_, err := netip.ParsePrefix(value)
		return problemUnless(err == nil || value == "dhcp" || value == "auto", "value does not look like a valid ipv4 network configuration")
	case "ip":
		_, err := netip.ParseAddr(value)
		return problemUnless(err == nil, "value does not look like a valid IP address")
	}
	return ""
}

func isSeparator(r rune) bool { return r == ',' || r == ';' || r == ' ' }

func problemUnless(ok bool, problem string) string {
	if ok {
		return ""
	}
	return problem
}

// propertyString returns the schema of a named property string, or nil.
func propertyString(name string) properties {
	// The first key of each may go unnamed.
	list := map[string]string{
		"drive": `file! media:cdrom|disk size serial:serial wwn:wwn import-from format:raw|qcow2|vmdk discard:ignore|on cache aio
			ssd:boolean iothread:boolean backup:boolean replicate:boolean ro:boolean efitype:2m|4m pre-enrolled-keys:boolean ms-cert version`,
		"nic":             "model!:" + nicModels + " macaddr:mac-addr bridge tag:vlan trunks firewall:boolean link_down:boolean mtu:integer queues:integer rate",
		"memory":          "current!:integer",
		"pve-qm-boot":     "legacy order",
		"pve-qm-smbios1":  "uuid:uuid base64:boolean family manufacturer product serial sku version",
		"pve-qm-ipconfig": "ip:ip-config gw:ip ip6:ip-config gw6:ip",
	}[name]
	if list == "" {
		return nil
	}
	ps := parseParams(list, "")
	if first := list[:strings.IndexAny(list, "!: ")]; first != "uuid" && first != "ip" {
		p := ps[first]
		p.DefaultKey = 1
		ps[first] = p
	}
	switch name {
	case "drive":
		ps["volume"] = property{Alias: "file"}
	case "nic":
		for model := range strings.SplitSeq(nicModels, "|") {
			ps[model] = property{Alias: "macaddr", KeyAlias: "model"}
		}
	}
	return ps
}

// parse reads a property string, resolving its unnamed value and aliases.
func (ps properties) parse(text string) (values map[string]string, problem string) {
	booleans := map[string]string{"on": "1", "yes": "1", "true": "1", "off": "0", "no": "0", "false": "0"}
	values = map[string]string{}
	for part := range strings.SplitSeq(text, ",") {
		key, value, named := strings.Cut(part, "=")
		if part == "" {
			continue
		}
		if !named {
			key, value = "", part
			for name, p := range ps {
				if p.DefaultKey == 1 {
					key = name
				}
			}
		}
		if key == "" || value == "" {
			return nil, "missing key in comma-separated list property"
		}
		if p := ps[key]; p.KeyAlias != "" {
			values[p.KeyAlias] = key
		}
		key = cmp.Or(ps[key].Alias, key)
		if _, twice := values[key]; twice {
			return nil, "duplicate key in comma-separated list property: " + key
		}
		if ps[key].Type == "boolean" {
			value = cmp.Or(booleans[value], value)
		}
		values[key] = value
	}
	problems := ps.check(values)
	for _, key := range slices.Sorted(maps.Keys(problems)) {
		problem += "\n" + key + ": " + problems[key]
	}
	if problem != "" {
		return nil, "format error" + problem
	}
	return values, ""
}

// formatProperties joins a property string as Proxmox does: the main value, then the others in order.
func formatProperties(main string, rest map[string]string) string {
	for _, key := range slices.Sorted(maps.Keys(rest)) {
		main += "," + key + "=" + rest[key]
	}
	return main
}
