package openshift

import (
	"errors"

	"go.yaml.in/yaml/v4"
)

// NMStatectl is the program that turns NMState into NetworkManager's files.
// Few workstations have it, so snowiz stands in when run under this name.
const NMStatectl = "nmstatectl"

// nicLabel is only a label: at boot it is replaced by the name of the card with the MAC.
const nicLabel = "enp6s18"

const mainRouteTable = 254

// nmstate is the subset of NMState that snowiz writes: a static address, or
// DHCP with the user's own nameservers.
type nmstate struct {
	Interfaces []nmInterface `yaml:"interfaces"`
	DNS        struct {
		Config struct {
			Search  []string `yaml:"search,omitempty"`
			Servers []string `yaml:"server"`
		} `yaml:"config"`
	} `yaml:"dns-resolver"`
	Routes struct {
		Config []nmRoute `yaml:"config"`
	} `yaml:"routes,omitempty"`
}

type nmInterface struct {
	Name  string   `yaml:"name"`
	Type  string   `yaml:"type"`
	State string   `yaml:"state"`
	MAC   quoted   `yaml:"mac-address"`
	IPv4  nmFamily `yaml:"ipv4"`
	IPv6  nmFamily `yaml:"ipv6"`
}

type nmFamily struct {
	Enabled   bool        `yaml:"enabled"`
	DHCP      *bool       `yaml:"dhcp,omitempty"`
	Autoconf  bool        `yaml:"autoconf,omitempty"`
	AutoDNS   *bool       `yaml:"auto-dns,omitempty"`
	Addresses []nmAddress `yaml:"address,omitempty"`
}

type nmAddress struct {
	IP   string `yaml:"ip"`
	Bits int    `yaml:"prefix-length"`
}

type nmRoute struct {
	Destination string `yaml:"destination"`
	Via         string `yaml:"next-hop-address"`
	Interface   string `yaml:"next-hop-interface"`
	Table       int    `yaml:"table-id"`
}

// network returns the host's NMState, or nil for plain DHCP.
func (h Host) network() (*yaml.Node, error) {
	text, err := h.networkText()
	if text == nil || err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil || len(document.Content) != 1 {
		return nil, errors.New("node.nmstate is not an NMState document")
	}
	return document.Content[0], nil
}

func (h Host) networkText() ([]byte, error) {
	if len(h.NMState) > 0 {
		return h.NMState, nil
	}
	if h.DHCP && len(h.Nameservers) == 0 {
		return nil, nil
	}
	var state nmstate
	nic := nmInterface{Name: nicLabel, Type: "ethernet", State: "up", MAC: quoted(h.MAC)}
	if h.DHCP {
		nic.IPv4 = nmFamily{Enabled: true, DHCP: new(true), AutoDNS: new(false)}
		if h.DualStack {
			nic.IPv6 = nmFamily{Enabled: true, DHCP: new(true), Autoconf: true, AutoDNS: new(false)}
		}
	} else {
		nic.IPv4 = nmFamily{Enabled: true, DHCP: new(false), Addresses: []nmAddress{{h.Address.Addr().String(), h.Address.Bits()}}}
		state.Routes.Config = []nmRoute{{"0.0.0.0/0", h.Gateway.String(), nicLabel, mainRouteTable}}
	}
	state.Interfaces = []nmInterface{nic}
	state.DNS.Config.Search = h.SearchDomains
	for _, server := range h.Nameservers {
		state.DNS.Config.Servers = append(state.DNS.Config.Servers, server.String())
	}
	return encode(state)
}
