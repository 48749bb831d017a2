package records_test

import (
	"net/netip"
	"slices"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab/world"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

func TestChecksOfTheNodesNetwork(t *testing.T) {
	t.Parallel()
	const stop, warn, pass, unknown = engine.VerdictStop, engine.VerdictWarn, engine.VerdictPass, engine.VerdictNotChecked
	g := newRig(t).localOnly().manual()
	// The cluster's own public record keeps the first wildcard away from its names.
	g.addRows(publicRow("*", publicAddr), publicRow("api.sno", publicAddr))
	g.edit(func(w *world.World) {
		w.Network.Upstream = []world.RR{{Name: "*.office.example.com", Type: "A", Value: otherAddr}}
	})
	given, network := *g.Answers, g.world().Network
	node := &g.Answers.Node
	elsewhere := func() {
		g.edit(func(w *world.World) { w.Network.Workstation = []netip.Addr{netip.MustParseAddr("198.51.100.99")} })
	}
	dhcp := func(search ...string) {
		node.DHCP, node.Nameservers, node.Hostname = true, nil, "node"
		g.edit(func(w *world.World) { w.Network.DHCPSearch = search })
	}
	sealed := func(short bool) func() {
		return func() {
			g.must(g.State.Update(func(f *state.Facts) { f.Seal.Build, f.Build.ShortHostname = "b", short }))
		}
	}
	silent := netip.MustParseAddr(otherAddr)
	for _, c := range []struct {
		name, check string
		stage       func()
		verdict     engine.Verdict
		text        string
	}{
		{"the cluster's own names", "dns-wildcard", func() {}, pass, ""},
		{"default host name", "search-domain", func() {}, warn, "snowiz names it sno"},
		{"given host name", "search-domain", func() { node.Hostname = "node.lab.example" }, stop, "set node.hostname to a name without a dot"},
		{"host name under the cluster", "search-domain", func() { node.Hostname = "node.sno.lab.example" }, pass, "sno.lab.example"},
		{"host name under apps", "search-domain", func() { node.Hostname = "node.apps.sno.lab.example" }, stop, "own wildcard"},
		{"booted with the long name", "search-domain", sealed(false), stop, "`snowiz rebuild sno`"},
		{"booted with the short name", "search-domain", sealed(true), pass, ""},
		{"Kubernetes", "search-domain", func() { g.Answers.Cluster.Distribution = answers.Kubernetes }, pass, ""},
		{"given search domain", "search-domain", func() { node.SearchDomains = []string{world.Domain} }, stop, "node.searchDomains"},
		{"NMState", "search-domain", func() {
			node.NMState = []byte("dns-resolver: {config: {server: [192.0.2.1], search: [office.example.com]}}")
		}, stop, "take it out of node.nmstate"},
		{"DHCP's domain", "search-domain", func() { dhcp("office.example.com") }, stop, "any name under office.example.com"},
		{"DHCP may hand out the base domain", "search-domain", func() { dhcp() }, warn, "if DHCP hands out"},
		{"DHCP with own resolvers", "search-domain", func() { dhcp("office.example.com"); node.Nameservers = given.Node.Nameservers }, pass, ""},
		{"DHCP on another subnet", "search-domain", func() { dhcp("office.example.com"); elsewhere(); g.Answers.Cluster.BaseDomain = "example.net" }, unknown, "another subnet"},

		{"gateway", "gateway", func() {}, pass, ""},
		{"wrong gateway", "gateway", func() { node.Gateway = silent }, warn, "correct node.gateway"},
		{"gateway out of reach", "gateway", func() { node.Gateway = silent; elsewhere() }, unknown, "outside 192.0.2.0/24"},
		{"resolver", "resolver", func() {}, pass, "quay.io"},
		{"wrong second resolver", "resolver", func() { node.Nameservers = append(slices.Clone(node.Nameservers), silent) }, warn, otherAddr + " does not answer"},
		{"wrong resolver behind a gateway that answers", "resolver", func() { node.Nameservers = []netip.Addr{silent}; elsewhere() }, warn, "correct node.nameservers"},
		{"resolver out of reach", "resolver", func() { node.Nameservers, node.Gateway = []netip.Addr{silent}, silent; elsewhere() }, unknown, ""},
		{"a server that does not recurse", "resolver", func() { node.Nameservers = []netip.Addr{netip.MustParseAddr(world.NameServers()[0].Addr)} }, warn, "refuses"},
		{"unknown mirror", "resolver", func() {
			g.Answers.Image.Mirrors = []answers.Mirror{{Source: "quay.io/openshift-release-dev/ocp-release", Mirrors: []string{"mirror.example.net:5000/ocp"}}}
		}, warn, "no address for mirror.example.net"},
		{"proxy by name", "resolver", func() { g.Answers.Proxy.HTTPS = secret.New("http://user:word@nas.lab.example:3128") }, pass, "finds nas.lab.example"},
		{"proxy by address", "resolver", func() { g.Answers.Proxy.HTTPS = secret.New("http://192.0.2.21:3128") }, pass, "every resolver answers"},
		{"Kubernetes' registry", "resolver", func() { g.Answers.Cluster.Distribution = answers.Kubernetes }, pass, "registry.k8s.io"},
	} {
		t.Run(c.name, func(t *testing.T) {
			defer func(outer *testing.T) { g.t = outer }(g.t)
			g.t, *g.Answers = t, given
			g.edit(func(w *world.World) { w.Network = network })
			g.must(g.State.Update(func(f *state.Facts) { f.Seal, f.Build = state.Seal{}, state.Build{} }))
			c.stage()
			g.wantOutcome(c.check, c.verdict, c.text)
		})
	}
}

func TestHostnameFollowsTheWildcard(t *testing.T) {
	t.Parallel()
	g := newRig(t)
	want := func(name string) {
		t.Helper()
		if got := g.dns().ChooseHostname(t.Context()); got != name {
			t.Errorf("the host name is %s, want %s", got, name)
		}
	}
	want("sno.lab.example")
	g.addRows(publicRow("*", publicAddr))
	want("sno")
	g.wantOutcome("dns-wildcard", engine.VerdictWarn, "once the step public-dns")
	g.must(g.run())
	g.wantOutcome("dns-wildcard", engine.VerdictPass)
	want("sno")

	g.unreachable = []string{world.FirewallAddr + ":53"}
	g.must(g.State.Update(func(f *state.Facts) { f.Build.ShortHostname = true }))
	want("sno")
	g.unreachable = nil
	g.must(g.State.Update(func(f *state.Facts) { f.Seal.Build, f.Build.ShortHostname = "b", false }))
	want("sno.lab.example")
}
