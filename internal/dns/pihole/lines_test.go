package pihole

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/dns"
)

func TestReplaceLeavesOtherLinesAsTheyAre(t *testing.T) {
	at := func(name, addr string) dns.Record { return dns.Address(name, netip.MustParseAddr(addr)) }
	host, moved, wild, none := at("api.lab", "192.0.2.1"), at("api.lab", "192.0.2.2"), at("*.apps.lab", "192.0.2.1"), dns.Record{}
	for name, c := range map[string]struct {
		list     string
		old, now dns.Record
		want     string
	}{
		"added at the end":          {"# a comment|192.0.2.9  NAS", none, host, "# a comment|192.0.2.9  NAS|192.0.2.1 api.lab"},
		"changed in place":          {"192.0.2.1\tAPI.lab # mine|192.0.2.9 nas", host, moved, "192.0.2.2 api.lab # mine|192.0.2.9 nas"},
		"a line of several stays":   {"192.0.2.1 api.lab nas|192.0.2.1 api.lab", host, none, "192.0.2.1 api.lab nas"},
		"a wildcard is kept local":  {"no-resolv", none, wild, "no-resolv|address=/apps.lab/192.0.2.1|local=/apps.lab/ # snowiz"},
		"the user's local is kept":  {"local=/apps.lab/|address=/apps.lab/192.0.2.1|local=/apps.lab/ # snowiz", wild, none, "local=/apps.lab/"},
		"a line that is turned off": {"#address=/apps.lab/192.0.2.1", wild, none, "#address=/apps.lab/192.0.2.1"},
	} {
		if have := replace(strings.Split(c.list, "|"), c.old, c.now); !slices.Equal(have, strings.Split(c.want, "|")) {
			t.Errorf("%s: the lines are %q", name, have)
		}
	}
}
