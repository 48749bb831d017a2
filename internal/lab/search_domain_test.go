package lab_test

import (
	"testing"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

func TestNodeStallsOnAWildcardUnderADomainThatItSearches(t *testing.T) {
	for name, c := range map[string]struct {
		edits, dhcp []string
	}{
		"its host name's": {edits: []string{"hostname: node", "hostname: node.office.example.com"}},
		"DHCP's":          {edits: []string{"  networkConfig: {interfaces: []}\n", ""}, dhcp: []string{"office.example.com"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, lab.Options{})
			w := b.prepare("4.20.33", c.edits...)
			b.expect(w.run("agent create image"), "exit 0")
			b.expect(b.upload("local", "agent.iso", "content", "iso", "filename", w.read("agent.x86_64.iso")), `"OK"`)
			b.update(func(w *world.World) {
				w.Network.Upstream = []world.RR{{Name: "*.office.example.com", Type: "A", Value: "192.0.2.9"}}
				w.Network.DHCPSearch = c.dhcp
			})
			b.boot("")
			const stall = "Unexpected domain name resolution was detected for the relative domain name"
			b.expect(w.runUntil(waitFor, stall), stall)
		})
	}
}
