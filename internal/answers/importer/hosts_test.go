package importer

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"snowiz/internal/answers"
)

// importCase is one decision. The wanted and unwanted texts are looked for in the answers and the notes, whatever their spacing.
type importCase struct {
	name     string
	files    map[string]string // a folder, unless text is given
	text     string
	want     []string
	unwanted []string
	valid    bool // once the values that are noted as missing are given
}

func (c importCase) check(t *testing.T) {
	t.Chdir(t.TempDir())
	path := "."
	if c.files == nil {
		path, c.files = "input", map[string]string{"input": c.text}
	}
	for name, text := range c.files {
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	files, err := ReadFiles(path)
	if err != nil {
		t.Fatal(err)
	}
	shown := run(t, files...)
	flat := strings.Join(strings.Fields(shown), " ")
	for _, want := range c.want {
		if !strings.Contains(flat, want) {
			t.Errorf("lacks %q", want)
		}
	}
	for _, unwanted := range append(c.unwanted, marker) {
		if strings.Contains(flat, unwanted) {
			t.Errorf("has %q", unwanted)
		}
	}
	if c.valid {
		checkValidOnceCompleted(t, files)
	}
	if t.Failed() {
		t.Log(shown)
	}
}

// checkValidOnceCompleted gives the answers what the notes call missing, and nothing else.
func checkValidOnceCompleted(t *testing.T, files []File) {
	out, notes, _ := Import(files)
	head, nodes, _ := strings.Cut(string(out), "\nnodes:\n")
	entries, later := strings.Split(nodes, "\n  - name:"), map[string]string{}
	for _, n := range notes {
		var i int
		var member string
		if n.Kind != Needed || !strings.HasPrefix(n.Text, "is missing") {
			continue
		}
		if _, err := fmt.Sscanf(n.Name, "nodes[%d].%s", &i, &member); err != nil {
			_, later[n.Name], _ = strings.Cut(n.Text, "for example ")
			continue
		}
		given := map[string]string{"address": fmt.Sprintf("192.0.2.%d", 200+i), "mac": fmt.Sprintf("52:54:00:00:09:%02d", i)}[member]
		entries[i] = strings.Replace(entries[i], "    role:", fmt.Sprintf("    %s: %q\n    role:", member, given), 1)
	}
	if nodes != "" {
		head += "\nnodes:\n" + strings.Join(entries, "\n  - name:")
	}
	draft, problems := answers.Read("answers.yaml", []byte(head))
	for key, text := range later {
		draft.Set(key, text)
	}
	_, more := draft.Resolve(answers.Sources{})
	for _, p := range append(problems, more...) {
		if !p.Unavailable {
			t.Errorf("the completed answers are refused: %v", p)
		}
	}
}

func checkAll(t *testing.T, cases []importCase) {
	for _, c := range cases {
		t.Run(c.name, c.check)
	}
}

func install(more string) string {
	return "apiVersion: v1\nbaseDomain: lab.example\nmetadata: {name: lab}\n" + more + "\n---\n"
}

func agent(hosts ...string) string {
	return "kind: AgentConfig\nrendezvousIP: 192.0.2.50\nhosts:\n" + strings.Join(hosts, "")
}

func dhcpHost(name, role string, number int) string {
	return fmt.Sprintf("- hostname: %s\n  role: %s\n  interfaces: [{name: eth0, macAddress: '52:54:00:00:00:%d'}]\n", name, role, number)
}

func staticHost(name, role string, number int) string {
	return dhcpHost(name, role, number) + fmt.Sprintf(`  networkConfig:
    interfaces: [{name: eth0, type: ethernet, ipv4: {enabled: true, address: [{ip: 192.0.2.%d, prefix-length: 24}]}}]
    dns-resolver: {config: {server: [192.0.2.1]}}
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: eth0}]}
`, number)
}

const threeOnBaremetal = "controlPlane: {replicas: 3}\nplatform: {baremetal: {apiVIPs: [192.0.2.60], ingressVIPs: [192.0.2.61]}}"

func TestHostsAndRoles(t *testing.T) {
	m0, m1, m2 := staticHost("m0", "master", 50), staticHost("m1", "master", 51), staticHost("m2", "master", 52)
	shared := "apiAddress: 192.0.2.60 ingressAddress: 192.0.2.61"
	checkAll(t, []importCase{
		{name: "the rendezvous host comes first", text: install(threeOnBaremetal) + agent(staticHost("w1", "worker", 53), m1, m0, m2), valid: true,
			want:     []string{"hostname: m0", `nodes: - name: m1 role: control-plane address: 192.0.2.51 mac: "52:54:00:00:00:51" - name: m2`, "name: w1 role: worker address: 192.0.2.53", shared},
			unwanted: []string{"changed:", "cores:", "nmstate"}},
		{name: "replicas imply the roles", valid: true,
			text: install(threeOnBaremetal) + agent(staticHost("worker-a", "", 53), staticHost("aa", "", 50), staticHost("bb", "", 51), staticHost("cc", "", 52)),
			want: []string{"name: bb role: control-plane", "name: cc role: control-plane", "name: worker-a role: worker", "hosts[0]: has no role"}},
		{name: "one replica leaves the others workers", text: install("controlPlane: {replicas: 1}") + agent(staticHost("aa", "", 50), staticHost("bb", "", 51), staticHost("cc", "", 52)),
			valid: true, unwanted: []string{"control-plane"}},
		{name: "replicas without hosts", text: install(threeOnBaremetal+"\ncompute: [{replicas: 2}]") + agent(), valid: true,
			want: []string{"name: cp3 role: control-plane - name: worker1 role: worker - name: worker2 role: worker network:", shared, "needed: nodes[3].address: is missing"}},
		{name: "an install-config alone", text: install(threeOnBaremetal), want: []string{"name: cp3", shared}, valid: true},
		{name: "the older and the IPv6 shared addresses", valid: true,
			text: install("controlPlane: {replicas: 3}\nplatform: {vsphere: {apiVIP: 192.0.2.60, ingressVIPs: ['2001:db8::61', 192.0.2.61], password: " + marker + "}}"),
			want: []string{shared, "ingressVIPs[0]: snowiz shares one IPv4", "platform.vsphere.password: snowiz has no such", "on the platform baremetal"}},
		{name: "three on no platform", text: install("controlPlane: {replicas: 3}\nplatform: {none: {}}") + agent(m0, m1, m2), valid: true,
			want: []string{"platform.none: three control planes", "needed: network.apiAddress", "needed: network.ingressAddress"}},
		{name: "one control plane shares nothing", text: install("platform: {baremetal: {apiVIP: 192.0.2.60}}") + agent(m0), valid: true, want: []string{"apiVIP: with one control plane"}},
		{name: "five control planes", text: install("controlPlane: {replicas: 5}") + agent(m0, m1, m2, staticHost("m3", "master", 53)), valid: true,
			want: []string{"name: m3 role: worker", "name: worker1", "was 5", "hosts[3]: becomes a worker"}},
		{name: "an arbiter", text: install("controlPlane: {replicas: 2}") + agent(m0, m1, staticHost("ar", "arbiter", 52)), valid: true, want: []string{"name: ar role: control-plane", "no arbiter"}},
		{name: "a worker at the rendezvous address", text: agent(staticHost("w1", "worker", 50), m1), valid: true,
			want: []string{"address: 192.0.2.51/24", "name: w1 role: worker address: 192.0.2.50", "is a worker's address"}},
		{name: "no host at the rendezvous address", text: agent(m1), valid: true, want: []string{"address: 192.0.2.51/24", "no host has this address"}},
		{name: "DHCP with a worker first", text: agent(dhcpHost("w1", "worker", 53), dhcpHost("m0", "master", 50)), valid: true,
			want: []string{`hostname: m0 mac: "52:54:00:00:00:50" dhcp: true`, "is a guess", "name: w1"}},
		{name: "DHCP with unlisted hosts", text: install(threeOnBaremetal) + agent(dhcpHost("m0", "master", 50)), valid: true, want: []string{shared, "needed: nodes[1].mac"}},
		{name: "hosts in the install-config", valid: true,
			text: install("platform: {baremetal: {hosts: [{name: m0, role: master, bootMACAddress: '52:54:00:00:00:50', bmc: {password: " + marker + "}}, {name: w1, role: worker}]}}"),
			want: []string{`hostname: m0 mac: "52:54:00:00:00:50"`, "name: w1", "hosts[0].bmc: snowiz has no such"}},
		{name: "a full host name", text: agent(m0, staticHost("w1.lab.example", "worker", 53)), valid: true, want: []string{"name: w1 role: worker address: 192.0.2.53 hostname: w1.lab.example"}},
		{name: "a bad member costs no host", text: agent(m0, strings.Replace(staticHost("w1", "worker", 53), "52:54:00:00:00:53", "TODO", 1)), valid: true,
			want: []string{"name: w1 role: worker address: 192.0.2.53", "as nodes[0].mac"}},
	})
}

func TestHostNetworks(t *testing.T) {
	m0, w1 := staticHost("m0", "master", 50), staticHost("w1", "worker", 53)
	twoCards := func(interfaces, via string) string {
		return `- hostname: w1
  role: worker
  interfaces: [{name: eth0, macAddress: '52:54:00:00:00:a0'}, {name: eth1, macAddress: '52:54:00:00:00:a1'}]
  networkConfig:
    interfaces: [` + interfaces + `]
    dns-resolver: {config: {server: [192.0.2.1]}}
    routes: {config: [{destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: ` + via + `}]}
`
	}
	const own, storage = "ipv4: {address: [{ip: 192.0.2.53, prefix-length: 24}]}", "{name: eth0, ipv4: {address: [{ip: 198.51.100.9, prefix-length: 24}]}}, "
	second := []string{`address: 192.0.2.53 mac: "52:54:00:00:00:a1" nmstate:`, "interfaces[0]: the VM has one network card"}
	checkAll(t, []importCase{
		{name: "the second card has the address", text: agent(m0, twoCards(storage+"{name: eth1, "+own+"}", "eth1")), want: second, valid: true},
		{name: "a VLAN on the second card", text: agent(m0, twoCards("{name: v40, type: vlan, vlan: {id: 40, base-iface: eth1}, "+own+"}", "v40")), want: second, valid: true},
		{name: "a bond with its second port's MAC", want: second, valid: true,
			text: agent(m0, twoCards("{name: b0, type: bond, mac-address: '52:54:00:00:00:a1', link-aggregation: {port: [eth0, eth1]}, "+own+"}", "b0"))},
		{name: "DHCP beside a storage card", text: agent(m0, twoCards(storage+"{name: eth1, ipv4: {dhcp: true}}", "eth1")), valid: true,
			want: []string{`role: worker mac: "52:54:00:00:00:a1"`, "needed: nodes[0].address"}},
		{name: "several cards and no hint", text: "hosts:\n- interfaces: [{macAddress: '52:54:00:00:00:a0'}, {macAddress: '52:54:00:00:00:a1'}]", want: []string{"taking the first is a guess"}},
		{name: "a nameserver of its own", text: agent(m0, strings.Replace(w1, "[192.0.2.1]", "[192.0.2.2]", 1)), valid: true, want: []string{"has its own nameservers, so it is kept whole as nodes[0].nmstate"}},
		{name: "static beside a first node with DHCP", text: agent(dhcpHost("m0", "master", 50), w1), valid: true, want: []string{"dhcp: true", "a static address, unlike the first node"}},
		{name: "DHCP beside a static first node", text: agent(m0, dhcpHost("w1", "worker", 53)), valid: true, want: []string{"used DHCP, and now gets a static address"}},
		{name: "a host route", text: agent(strings.Replace(m0, "length: 24", "length: 32", 1)), valid: true, want: []string{"a gateway outside its subnet"}},
		{name: "dual stack with IPv6 first", valid: true,
			text: install("networking: {machineNetwork: [{cidr: '2001:db8::/64'}, {cidr: 192.0.2.0/24}], serviceNetwork: ['fd02::/112', 172.30.0.0/16],\n"+
				"  clusterNetwork: [{cidr: 'fd01::/48', hostPrefix: 64}, {cidr: 10.128.0.0/14, hostPrefix: 23}]}") +
				strings.Replace(agent(strings.Replace(m0, "ipv4:", "ipv6: {enabled: true, address: [{ip: '2001:db8::50', prefix-length: 64}]}, ipv4:", 1)), "IP: 192.0.2.50", "IP: '2001:db8::50'", 1),
			want: []string{"address: 192.0.2.50/24", "machine: [192.0.2.0/24,", "IPv4 range first", "uses the IPv4 address of this host"}},
		{name: "two machine networks", text: install("networking: {machineNetwork: [{cidr: 198.51.100.0/24}, {cidr: 192.0.2.0/24}]}") + agent(m0), valid: true,
			want: []string{"machineNetwork[0].cidr: network.machine takes one"}},
		{name: "a machine network without the node", text: install("networking: {machineNetwork: [{cidr: 10.0.0.0/16}]}") + agent(m0), valid: true, want: []string{"does not hold the first node"}},
	})
}

func TestClusterSettingsAndFolders(t *testing.T) {
	checkAll(t, []importCase{
		{name: "any fake pull secret", text: install(`pullSecret: '{"auths": {"fake": {"auth": "x"}}}'`), want: []string{"distribution: okd"}, unwanted: []string{"pull-secret.json"}},
		{name: "a real registry beside the fake", text: install(`pullSecret: '{"auths": {"fake": {}, "quay.io": {"auth": "` + marker + `"}}}'`), unwanted: []string{"okd"}},
		{name: "the default trust policy", text: install("additionalTrustBundle: x"), want: []string{"was Proxyonly"}},
		{name: "the trust policy Always", text: install("additionalTrustBundle: x\nadditionalTrustBundlePolicy: Always"), unwanted: []string{"Policy"}},
		{name: "older keys", text: install("networking: {machineCIDR: 192.0.2.0/23, serviceCIDR: 172.31.0.0/16, clusterNetworks: [{cidr: 10.4.0.0/14, hostSubnetLength: 8}]}"),
			want: []string{"machine: [192.0.2.0/23] pods: [10.4.0.0/14] hostPrefix: 24 services: [172.31.0.0/16]"}, unwanted: []string{"dropped"}},
		{name: "a dotted name", text: "baseDomain: lab.example\nmetadata: {name: a1.b2}", want: []string{"name: a1 baseDomain: b2.lab.example", "was a1.b2"}},
		{name: "another kind", files: map[string]string{"a.yaml": agent(), "b.yaml": "apiVersion: v1\nkind: Other\nadditionalNTPSources: [x]"}, want: []string{"192.0.2.50", "b.yaml:1: is neither"}},
		{name: "a misspelt kind", text: "apiVersion: v1beta1\nkind: agentconfig\nrendezvousIP: 192.0.2.50", want: []string{"address: 192.0.2.50"}},
		{name: "a backup alone", files: map[string]string{"install-config.yaml.bak": install("")}, want: []string{"name: lab", "is a backup copy"}},
		{name: "copies beside the original", files: map[string]string{"install-config.yaml": install(""), "install-config.yaml.orig": "baseDomain: a.example", "b.yaml": "baseDomain: b.example"},
			want: []string{"baseDomain: lab.example", "orig:1: was passed over", "b.yaml:1: was passed over"}},
		{name: "two clusters", files: map[string]string{"a/install-config.yaml": install(""), "b/install-config.yaml": install("")}, want: []string{"one cluster at a time"}},
	})
}

func TestWaysOfSavingAFile(t *testing.T) {
	for _, text := range []string{install(threeOnBaremetal) + agent(staticHost("m0", "master", 50)), iniInventory} {
		crlf, wide := strings.ReplaceAll(text, "\n", "\r\n"), []byte{}
		for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
			wide = binary.LittleEndian.AppendUint16(wide, unit)
		}
		want := run(t, File{Name: "input", Data: []byte(text)})
		for name, data := range map[string]string{"BOM": "\ufeff" + text, "CRLF": crlf, "UTF-16": string(wide)} {
			if got := run(t, File{Name: "input", Data: []byte(data)}); got != want {
				t.Errorf("with %s:\n%s\nwant:\n%s", name, got, want)
			}
		}
	}
}
