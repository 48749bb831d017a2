package answers

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"snowiz/internal/answers/field"
)

func TestValuesThatCanNeverWork(t *testing.T) {
	securityKey := "sk-ssh-ed25519@openssh.com " + base64.StdEncoding.EncodeToString(ssh.Marshal(struct{ Type, Key, Application string }{
		"sk-ssh-ed25519@openssh.com", strings.Repeat("k", 32), "ssh:"})) + " " + marker
	ca, key := newSigner(t, true)
	leaf, leafKey := newSigner(t, false)
	src := sources("/id", privateKey, "/ca", ca, "/key", key, "/leaf", leaf, "/leaf-key", leafKey, "/empty/README", "", "/bad/a.yaml", "a: [", "/a.txt", "a: b")
	for _, c := range []struct{ text, want string }{
		{edit("name: " + strings.Repeat("a", 55)), "cluster.name: has 55 characters; the most is 54"},
		{edit("name: a.b"), "cluster.name"},
		{edit("baseDomain: 192.0.2.10"), "cluster.baseDomain: \"192.0.2.10\" is not a domain"},
		{edit("baseDomain: " + strings.Repeat("abcdefghi.", 22) + "example"), "cluster.baseDomain: is too long"},
		{edit("version: 4.11"), "no agent-based installer"},
		{edit("version: candidate-4.21"), "not the stable channel"},
		{edit("tokenSecret: $PVE_TOKEN"), "env:NAME"},
		{edit("tokenSecret: <your-token>"), "placeholder"},
		{base + "backup: {dir: root@nas.example:/backup}", "backup.dir: \"root@nas.example\" names a host; give that as backup.ssh"},
		{base + "backup: {dir: $BACKUPS/sno}", "variable"},
		{edit("version: 1.34"), "set cluster.distribution to kubernetes"},
		{edit("version: 4.22.0-okd-scos.9"), "set cluster.distribution to okd"},
		{edit("version: 4.20.33\n  distribution: okd"), "not a release of OKD"},
		{edit("version: 4.20\n  distribution: kubernetes"), "not a Kubernetes version"},
		{edit("version: 1.30\n  distribution: kubernetes"), "1.31 and newer"},
		{edit("version: 4.20\n  distribution: openshfit"), "did you mean openshift?"},
		{edit(`pullSecret: '{"auths":{}}'`), "lists no registry"},
		{edit(`pullSecret: '{"auths":{"quay.example":{"auth":"` + marker + `"}}}'`), `"quay.example" needs an "auth"`},
		{edit("sshKeys: " + securityKey), "keys of type sk-ssh-ed25519@openssh.com"},
		{edit("sshKeys: file:/id"), "private key"},
		{edit(fmt.Sprintf("sshKeys: %q", privateKey)), "private key"},
		{edit("sshKeys: no-pty " + publicKey), "options"},
		{edit("sshKeys: " + publicKey[:40]), "not a whole public key"},
		{edit("address: 192.0.2.50"), "such as 192.0.2.50/24"},
		{edit("address: 192.0.2.0/24"), "network address"},
		{edit("address: 192.0.2.255/24"), "broadcast address"},
		{edit("gateway: 192.0.3.1"), "/etc/lab/answers.yaml:10:12: node.gateway: 192.0.3.1 is outside 192.0.2.0/24"},
		{edit("gateway: 192.0.2.50"), "the node's own address"},
		{edit("gateway:"), "answers.yaml:10:3: node.gateway: is missing"},
		{edit("nameservers:\n    - 192.0.2.1\n    - dns.example"), "answers.yaml:13:7: node.nameservers"},
		{edit("nameservers: 127.0.0.53"), "stub resolver"},
		{edit("nameservers: 192.0.2.50"), "the node itself"},
		{edit("mac: 01:00:5e:00:00:01"), "multicast"},
		{edit("mac: 52:54:00:00:00"), "not a MAC address"},
		{edit("mac:\n  dhcp: yes"), "node.mac: is missing"},
		{edit("mac:\n  hostname: localhost.localdomain"), "cannot be called"},
		{edit("address: 10.129.0.5/24", "gateway: 10.129.0.1"), "node.address: the pod range 10.128.0.0/14 overlaps the node's subnet at 10.129.0.5/24; set network.pods to a free range such as 10.192.0.0/14"},
		{edit("nameservers: 172.30.1.5"), "nameserver 172.30.1.5; set network.services to a free range such as 10.192.0.0/16"},
		{edit("address: 100.64.0.5/24", "gateway: 100.64.0.1"), "OVN-Kubernetes"},
		{base + "network: {pods: 100.88.0.0/16}", "network.pods: the pod range 100.88.0.0/16 overlaps 100.88.0.0/16, which OVN"},
		{base + "network: {services: 10.130.0.0/16}", "network.services: the service range 10.130.0.0/16 overlaps the pod range"},
		{base + "network: {pods: 10.128.0.1/14}", "did you mean 10.128.0.0/14?"},
		{base + "network: {pods: 10.128.0.0/24}", "smaller than the /23"},
		{base + "network: {hostPrefix: 26}", "the most is 25"},
		{base + "network: {hostPrefix: 12}", "larger than the pod range"},
		{base + "network: {services: 172.30.0.0/26}", "between /12 and /25"},
		{base + "network: {machine: 198.51.100.0/24}", "does not hold the node's address"},
		{base + "network: {pods: 'fd01::/48, 10.128.0.0/14'}", "one IPv6 range after it"},
		{onHost + "network: {pods: '10.244.0.0/16, fd01::/48'}", "network.services: needs an IPv6 range too"},
		{edit("url: http://pve.example:8006"), "use https://pve.example:8006"},
		{edit("url: https://root:" + marker + "@pve.example"), "must not hold a user name"},
		{edit("url: pve.example:80060"), "the port"},
		{edit("tokenID: snowiz@pve!wizard=" + marker), "belongs in proxmox.tokenSecret"},
		{edit("tokenID: " + marker), "USER@REALM!NAME"},
		{edit(`tokenSecret: "` + marker + `\nX-Header: 1"`), "line break"},
		{edit("tokenSecret: *" + marker), "in quotes"},
		{edit("tokenSecret: !" + marker), "in quotes"},
		{edit("bridge: vmbr0,tag=5"), "proxmox.bridge"},
		{edit("bridge: vmbr0\n  vlan: 4095"), "from 0 to 4094"},
		{edit("bridge: vmbr0\n  fingerprint: AB:CD"), "32 pairs"},
		{edit("bridge: vmbr0\n  ca: /key"), "private key"},
		{base + "  cores: 8.7", `"8.7" is not a whole number`},
		{base + "  cores: [8]", "not a list"},
		{base + "proxy: {http: 'https://u:" + marker + "@proxy.example'}", "must begin with http://"},
		{base + "proxy: {http: 'http://u:" + marker + "/x@proxy.example'}", "proxy.http"},
		{base + "proxy: {noProxy: .lab.example}", "used only with proxy.http"},
		{edit("version: 4.17") + "image: {minimal: true}", "needs 4.18"},
		{base + "image: {baselineCapability: None}", "add Ingress"},
		{base + "image: {baselineCapability: none, capabilities: [ingress, marketplace]}", "add OperatorLifecycleManager"},
		{base + "image: {baselineCapability: None, capabilities: Ingress}\nregistry: {enabled: true}", "add ImageRegistry"},
		{base + "image: {capabilities: Consol}", "did you mean Console?"},
		{base + "image: {manifests: /empty}", "holds no .yaml or .yml file"},
		{base + "image: {manifests: /bad}", `"/bad/a.yaml": line 1`},
		{base + "image: {manifests: /a.txt}", "would ignore"},
		{base + "image:\n  mirrors:\n    - sorce: quay.example\n      mirrors: [m.example]", "answers.yaml:25:7: image.mirrors[0].sorce: unknown key"},
		{base + "backup: {ssh: -oProxyCommand=x, dir: /b}", "backup.ssh"},
		{base + "backup: {ssh: pve1}", "used only with backup.dir"},
		{base + "dns: {local: {url: gate.example, key: k}}", "used only with dns.local.provider: opnsense"},
		{base + "host: {ssh: pve1}", "used only with distribution kubernetes"},
		{base + "install: {stallTimeout: 30}", "with a unit"},
		{base + "pki: {ca: /ca}", "pki.key: is missing"},
		{base + "pki: {ca: /ca, key: /leaf-key}", "is not the key"},
		{base + "pki: {ca: /leaf, key: /leaf-key}", "is not a CA"},
		{base + "certificates:\n  - {namespace: a, service: b, secret: c}\n  - {namespace: a, service: d, secret: c}", "25:5: certificates[1]: the Secret a/c is already in certificates[0]"},
		{base + "certificates:\n  - {namespace: a, service: b, secret: c, apiService: {group: x.example}}", "certificates[0].apiService.version: is missing"},
		{strings.Replace(onHost, "admin@", "-", 1), "host.ssh"},
		{onHost + "image: {minimal: true}", "used only with openshift or okd"},
		{onHost + "kubernetes: {networkManifest: /a.txt, networkChart: {name: n, chart: /c}}", "one pod network"},
	} {
		wantProblem(t, c.text, src, c.want)
	}
}

func TestFilesThatAreNotAnswers(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for _, c := range []struct{ text, want string }{
		{"", "holds no answers"},
		{base + strings.Repeat("# padding\n", 110_000), "larger than 1 MiB"},
		{"a: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "nested too deeply"},
		{"a: " + strings.Repeat("[", 500_000), "nested too deeply"},
		{"a: &a [*a]", "alias"},
		{bomb, "too many values"},
		{"\x7fELF\x02\x01", "is this a text file?"},
		{"- a\n- b", "expected keys"},
		{base + "---\n" + base, "second YAML document"},
		{base + "\tcores: 8", "answers.yaml:23:1: this is not valid YAML: the line is indented with a tab"},
		{edit(`tokenSecret: "` + marker), "answers.yaml:16:16: this is not valid YAML"},
		{"apiVersion: v1\nbaseDomain: lab.example", "snowiz import"},
		{base + "dns: {local: {key:" + marker + "}}", "space after the colon"},
	} {
		wantProblem(t, c.text, sources(), c.want)
	}
	if _, _, problems := Load("testdata/absent.yaml", sources()); problems.Error() != "testdata/absent.yaml: cannot read the answers: no such file or directory" {
		t.Error(problems)
	}
}

func TestEveryMistakeComesInOnePass(t *testing.T) {
	text := edit("name: my_sno", "version: 4.2", "gateway: 192.0.3.1", "tokenSecret: env:UNSET", "memory: lots") + "  coers: 8\n"
	_, a, problems := load(text, sources())
	var got []string
	for _, p := range problems {
		got = append(got, fmt.Sprint(p.Line, " ", p.Key, " ", p.Unavailable))
	}
	want := "2 cluster.name false, 4 cluster.version false, 10 node.gateway false, 16 proxmox.tokenSecret true, 22 vm.memory false, 23 vm.coers false"
	if field.Join(got) != want {
		t.Errorf("got  %s\nwant %s", field.Join(got), want)
	}
	if a.Proxmox.URL == "" || !a.Proxmox.TokenSecret.IsZero() {
		t.Errorf("want the good answers and no token, got %+v", a.Proxmox)
	}
}

func TestUnavailableFileRaisesNothingElse(t *testing.T) {
	_, a, problems := load(edit("gateway:", "nameservers:", "mac:\n  nmstate: gone.yaml"), sources())
	if len(problems) != 1 || !problems[0].Unavailable || a.Node.Gateway.IsValid() {
		t.Errorf("gateway %v, problems:\n%v", a.Node.Gateway, problems)
	}
}

func TestProposedRangesAreFree(t *testing.T) {
	d, _, problems := load(edit("address: 10.129.0.5/24", "gateway: 10.129.0.1", "nameservers: [172.30.1.5, 10.193.0.1]"), sources())
	if len(problems) != 2 {
		t.Fatal(problems)
	}
	for _, p := range problems {
		_, fix, _ := strings.Cut(p.Text, "; set ")
		key, free, _ := strings.Cut(fix, " to a free range such as ")
		d.Set(key, free)
	}
	if _, problems := d.Resolve(sources()); problems != nil {
		t.Error(problems)
	}
}
