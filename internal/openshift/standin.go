package openshift

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"regexp"
	"strings"

	"github.com/google/uuid"
	"go.yaml.in/yaml/v4"
)

// StandIn does the work of `nmstatectl gc FILE` and returns its exit code. Its output
// becomes the node's network, so it refuses any setting that it does not fully support.
func StandIn(args []string, stdout, stderr io.Writer) int {
	out, err := generate(args)
	if err != nil {
		fmt.Fprintf(stderr, "Error: snowiz's stand-in for nmstatectl: %v\n", err)
		return 1
	}
	_, _ = stdout.Write(out)
	return 0
}

func generate(args []string) ([]byte, error) {
	if len(args) != 2 || args[0] != "gc" {
		return nil, errors.New("it knows only `gc FILE`")
	}
	data, err := os.ReadFile(args[1])
	if err != nil {
		return nil, err
	}
	var state nmstate
	if err = yaml.Load(data, &state, yaml.WithKnownFields()); err != nil {
		return nil, fmt.Errorf("this needs the real one: %w", err)
	}
	name, keyfile, err := state.keyfile()
	if err != nil {
		return nil, fmt.Errorf("this needs the real one: %w", err)
	}
	return encode(map[string][][]string{"NetworkManager": {{name + ".nmconnection", keyfile}}})
}

var (
	plainLabel  = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	plainDomain = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

func (s nmstate) keyfile() (name, text string, err error) {
	if len(s.Interfaces) != 1 {
		return "", "", errors.New("there is not exactly one interface")
	}
	nic, dns := s.Interfaces[0], s.DNS.Config
	if nic.Type != "ethernet" || nic.State != "up" || !plainLabel.MatchString(nic.Name) {
		return "", "", errors.New("the interface is not an ethernet card that is up")
	}
	ipv4, ipv6 := "method=auto\ndhcp-client-id=mac\ndhcp-timeout=2147483647\nignore-auto-dns=true\n", "method=disabled\n"
	switch automatic := nic.IPv4.isDHCP() && len(s.Routes.Config) == 0; {
	case automatic && nic.IPv6.isDHCP() && nic.IPv6.Autoconf:
		ipv6 = "method=auto\naddr-gen-mode=eui64\ndhcp-duid=ll\ndhcp-iaid=mac\nignore-auto-dns=true\n"
	case nic.IPv6.Enabled:
		return "", "", errors.New("the interface has IPv6 settings")
	case !automatic:
		if ipv4, err = staticKeys(nic, s.Routes.Config); err != nil {
			return "", "", err
		}
	}
	if err := allIPv4(dns.Servers...); err != nil {
		return "", "", err
	}
	ipv4 += "dns=" + strings.Join(dns.Servers, ";") + "\n"
	for _, domain := range dns.Search {
		if !plainDomain.MatchString(domain) {
			return "", "", fmt.Errorf("%q is not a domain", domain)
		}
	}
	if len(dns.Search) > 0 {
		ipv4 += "dns-search=" + strings.Join(dns.Search, ";") + "\n"
	}
	id := uuid.NewSHA1(uuid.NameSpaceURL, []byte("802-3-ethernet://"+nic.Name))
	return nic.Name, fmt.Sprintf("[connection]\nid=%s\nuuid=%s\ntype=802-3-ethernet\ninterface-name=%[1]s\n\n[ipv4]\n%[3]s\n[ipv6]\n%s", nic.Name, id, ipv4, ipv6), nil
}

// isDHCP reports whether the family takes all but its DNS settings from DHCP.
func (f nmFamily) isDHCP() bool {
	return f.Enabled && f.DHCP != nil && *f.DHCP && f.AutoDNS != nil && !*f.AutoDNS && len(f.Addresses) == 0
}

// staticKeys returns the keyfile's lines for one IPv4 address and its default route.
func staticKeys(nic nmInterface, routes []nmRoute) (string, error) {
	f := nic.IPv4
	if !f.Enabled || f.DHCP == nil || *f.DHCP || len(f.Addresses) != 1 {
		return "", errors.New("the interface does not have exactly one static address")
	}
	if len(routes) != 1 || routes[0].Destination != "0.0.0.0/0" || routes[0].Interface != nic.Name || routes[0].Table != mainRouteTable {
		return "", errors.New("the routes are not just the interface's default route")
	}
	address, route := f.Addresses[0], routes[0]
	return fmt.Sprintf("method=manual\naddress0=%s/%d\nroute0=%s,%s\nroute0_options=table=%d\n", address.IP, address.Bits, route.Destination, route.Via, route.Table),
		allIPv4(address.IP, route.Via)
}

func allIPv4(addresses ...string) error {
	for _, address := range addresses {
		if parsed, err := netip.ParseAddr(address); err != nil || !parsed.Is4() {
			return fmt.Errorf("%q is not an IPv4 address", address)
		}
	}
	return nil
}
