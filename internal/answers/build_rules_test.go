package answers

import (
	"strings"
	"testing"
)

// withNMState is base with these interfaces, its default route on via, and further lines under node.
func withNMState(interfaces, via string, more ...string) string {
	return edit(append([]string{`nameservers: [192.0.2.1]
  nmstate:
    interfaces: [` + interfaces + `]
    dns-resolver: {config: {server: [192.0.2.1]}}
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: ` + via + `}]}`}, more...)...)
}

const (
	ownIPv4 = "ipv4: {enabled: true, address: [{ip: 192.0.2.50, prefix-length: 24}]}"
	lanCard = "{name: lan0, type: ethernet, " + ownIPv4 + "}"
)

func TestWhatTheBuildOrTheNodeWouldRefuse(t *testing.T) {
	mirror := func(name string) string {
		return base + "image: {mirrors: [{source: quay.example/a, mirrors: ['" + name + "']}]}"
	}
	cardWithMAC := "{name: lan0, mac-address: '52:54:00:00:00:51', " + ownIPv4 + "}"
	for _, c := range []struct{ text, want string }{
		{base + "proxy: {https: 'https://u:" + marker + "@proxy.example'}", "proxy.https: must begin with http://"},
		{base + "proxy: {http: 'http://u:" + marker + "@172.30.0.9:3128'}", "172.30.0.9 lies in the service range"},
		{base + "proxy: {https: 'http://10.128.0.9'}", "choose another network.pods"},
		{base + "proxy: {http: proxy.example, noProxy: '*'}", "leave the proxy keys out"},
		{base + "image: {baselineCapability: v4.14, capabilities: Ingress}", "add OperatorLifecycleManager"},
		{edit("version: 4.17") + "image: {baselineCapability: v4.18}", "v4.18 is newer than the version 4.17"},
		{edit("version: 4.17") + "image: {capabilities: OperatorLifecycleManagerV1}", "from 4.18 on"},
		{mirror("m.example:5000/ocp:4.20"), `give only the repository, "m.example:5000/ocp"`},
		{base + "image: {manifests: /empty.yaml}", "the file is empty"},
		{base + "image: {manifests: /unnamed.yaml}", `"unnamed.yaml": line 2: an object needs`},
		{mirror("m.example/OCP"), `write "m.example/ocp"`},
		{mirror("*.m.example"), "no wildcard"},
		{mirror("mirror/ocp"), "not a registry"},
		{edit("nameservers: [192.0.2.1, '2001:db8::53']"), "2001:db8::53 is an IPv6 address"},
		{edit("nameservers:\n  dhcp: true\n  searchDomains: lab.example"), "give node.nameservers too"},
		{edit("gateway: 192.0.2.1\n  hostname: n"), "two characters or more"},
		{edit("gateway: 192.0.2.1\n  ntp: " + strings.Repeat("time.", 13) + "example"), "give the server's address"},
		{readFile(t, "testdata/cases/long-domain.yaml"), "allows 191"},
		{readFile(t, "testdata/cases/nmstate-address.yaml"), "node.nmstate: gives the node 198.18.4.20, and node.address is 198.18.4.99"},
		{readFile(t, "testdata/cases/double-tag.yaml"), "VLAN 40 in the guest, and proxmox.vlan"},
		{withNMState("", "lan0"), "no IPv4 address"},
		{withNMState(cardWithMAC, "lan0"), "and node.mac is 52:54:00:00:00:50"},
		{withNMState(cardWithMAC, "lan0", "mac:"), "set node.mac to it"},
		{withNMState(lanCard+", {name: wan0, type: ethernet}", "wan0"), "the VM has one network card"},
		{withNMState("{name: eth0, state: down}, {name: v, type: vlan, vlan: {base-iface: eth0, id: 4}, "+ownIPv4+"}", "v"), "state: up"},
		{withNMState("{name: lan0, ipv4: {enabled: true, dhcp: true}}", "lan0", "mac:"), "node.mac: is missing"},
		{withNMState(lanCard, "lan0", "gateway: 192.0.2.2"), `192.0.2.2 is not the gateway "192.0.2.1"`},
		{strings.Replace(withNMState(lanCard, "lan0"), "nameservers: [192.0.2.1]", "nameservers: [192.0.2.2]", 1), "192.0.2.2 is not among"},
		{strings.Replace(withNMState(lanCard, "lan0"), "0.0.0.0/0", "10.0.0.0/8", 1), "no default route"},
		{withNMState(lanCard, "lan0") + "network: {machine: '192.0.2.0/24, 2001:db8::/64', pods: '10.128.0.0/14, fd01::/48', services: '172.30.0.0/16, fd02::/112'}", "no IPv6 address in 2001:db8::/64"},
	} {
		src := sources("/empty.yaml", "\n", "/unnamed.yaml", "# one\napiVersion: v1\nkind: ConfigMap\n")
		wantProblem(t, c.text, src, c.want)
		src.Built = func(*Answers) bool { return true }
		if _, _, problems := load(c.text, src); len(problems) > 0 {
			t.Errorf("a cluster that is built is locked out: %v", problems)
		}
	}
}

func TestWhatTheBuildTakes(t *testing.T) {
	mustLoad(t, edit("version: '5.0'")+"proxy: {https: 'https://proxy.example'}")
	mustLoad(t, edit("version: 4.14")+"image: {baselineCapability: v4.12}")
	mustLoad(t, base+"image: {mirrors: [{source: quay.example, mirrors: ['m.example:5000', 'm:5000/a_b/c--d', localhost/a]}]}")
}

func TestCardIsTheOneUnderTheNodesAddress(t *testing.T) {
	bond := "{name: bond0, type: bond, link-aggregation: {port: [eth0, eth1]}}, {name: v, type: vlan, vlan: {base-iface: bond0, id: 4}, " + ownIPv4 + "}"
	for _, c := range []struct{ interfaces, via, want string }{
		{"{name: store0, type: ethernet, ipv4: {address: [{ip: 198.51.100.5}]}}, " + lanCard, "lan0", "lan0"},
		{bond, "v", "eth0"},
		{bond + ", {name: eth1, mac-address: '52:54:00:00:00:50'}", "v", "eth1"},
		{"{name: br0, type: linux-bridge, bridge: {port: [{name: eth3}]}, " + ownIPv4 + "}", "br0", "eth3"},
		{"{name: a, vlan: {base-iface: a}, " + ownIPv4 + "}", "a", "a"},
	} {
		if _, a := mustLoad(t, withNMState(c.interfaces, c.via)); a.Node.Card() != c.want {
			t.Errorf("%s: got %q, want %q", c.interfaces, a.Node.Card(), c.want)
		}
	}
}
