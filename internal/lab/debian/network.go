package debian

import (
	"errors"
	"net/netip"
	"regexp"
	"strings"

	"snowiz/internal/lab/world"
)

// subnet returns the guest's address with its prefix length.
func (g *guest) subnet() netip.Prefix {
	if given, err := netip.ParsePrefix(world.ParseProperties(g.VM.Config["ipconfig0"])["ip"]); err == nil {
		return given
	}
	return netip.PrefixFrom(g.Guest.Address, netip.MustParsePrefix(world.LAN).Bits())
}

var sharedAddress = regexp.MustCompile(`(?s)interface eth0\n.*unicast_src_ip (\S+).*virtual_ipaddress \{\s*([\d.]+)`)

func (g *guest) keepalived() error {
	content := string(g.call.Stdin)
	match := sharedAddress.FindStringSubmatch(content)
	if world.Hash(content) != g.arg(2) || match == nil || match[1] != g.Guest.Address.String() {
		return errors.New("keepalived does not stay up")
	}
	g.Files["/etc/keepalived/keepalived.conf"] = content
	g.Shared, _ = netip.ParseAddr(match[2])
	return g.become(*g.image)
}

func (g *guest) routes() error {
	content := string(g.call.Stdin)
	if world.Hash(content) != g.arg(2) {
		return errors.New("the routes arrived damaged")
	}
	g.Files["/var/lib/snowiz/routes"], g.Routes = content, strings.Split(content, "\n")[1:]
	for _, route := range g.Routes {
		_, via, _ := strings.Cut(route, " ")
		if address, _ := netip.ParseAddr(via); !g.subnet().Contains(address) {
			return errors.New("error: Nexthop has invalid gateway")
		}
	}
	return nil
}
