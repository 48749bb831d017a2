package answers

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"snowiz/internal/answers/field"
)

func TestVersionSpellings(t *testing.T) {
	for _, text := range []string{"4.20", "v4.20", "stable-4.20", "'4.20'", "Latest-4.20", "4.20.z", "!!str 4.20"} {
		wantSame(t, edit("version: "+text))
	}
	wantProblem(t, edit("version: 4.2"), sources(), "answers.yaml:4:12: cluster.version", "did you mean 4.20?")
	for _, c := range []struct{ distribution, text, want string }{
		{"openshift", "v4.20.33", "4.20.33"}, {"openshift", "5.0", "5.0"}, {"openshift", "4.22.0-rc.1", "4.22.0-rc.1"},
		{"OKD", "4.22.0-okd-scos.9", "4.22.0-okd-scos.9"}, {"okd", "4.17", "4.17"},
		{"kubernetes", "v1.34.3", "1.34.3"}, {"kubernetes", "", KubernetesStream},
	} {
		if _, a := mustLoad(t, edit("version: "+c.text+"\n  distribution: "+c.distribution)); a.Cluster.Version != c.want {
			t.Errorf("%s %s: got %s", c.distribution, c.text, a.Cluster.Version)
		}
	}
}

func TestMACSpellings(t *testing.T) {
	for _, text := range []string{"52:54:00:00:00:50", "52-54-00-00-00-50", "5254.0000.0050", "525400000050"} {
		wantSame(t, edit("mac: "+text))
	}
	for text, want := range map[string]string{"52:54:00:00:00:50": `"52:54:00:00:00:50"`, "BC-24-11-AA-BB-CC": `"bc:24:11:aa:bb:cc"`} {
		if d, _ := mustLoad(t, edit("mac: "+text)); !strings.Contains(string(d.Marshal()), "mac: "+want) {
			t.Errorf("%s is not saved as %s:\n%s", text, want, d.Marshal())
		}
	}
}

func TestNameSpellings(t *testing.T) {
	wantSame(t, edit("baseDomain: Lab.Example.", "name: SNO"))
	wantProblem(t, edit("name: my_sno"), sources(), "cluster.name", `"my_sno"`, "try my-sno")
}

func TestEndpointSpellings(t *testing.T) {
	for _, text := range []string{
		"pve.example", "PVE.example:8006", "https://pve.example", "https://pve.example:8006/", "https://pve.example:8006/api2/json",
		"https://pve.example:8006/#v1:0:=qemu%2F100:4:::::::%", "https://pve.example:8006/?console=kvm&vmid=100",
	} {
		wantSame(t, edit("url: "+text))
	}
	for text, want := range map[string]string{
		"https://pve.example:443/": "https://pve.example:443", "pve.example:8443": "https://pve.example:8443",
		"2001:db8::1": "https://[2001:db8::1]:8006", "http://127.0.0.1:9000": "http://127.0.0.1:9000",
	} {
		if _, a := mustLoad(t, edit("url: "+text)); a.Proxmox.URL != want {
			t.Errorf("%s: got %s, want %s", text, a.Proxmox.URL, want)
		}
	}
}

func TestPathSpellings(t *testing.T) {
	for _, text := range []string{"$HOME/pull-secret.json", "file:${HOME}/pull-secret.json"} {
		wantSame(t, edit("pullSecret: "+text))
	}
	// An API key in base64 may begin as a path does.
	key := "/" + strings.Repeat("ab+/", 19) + "xyz"
	for text, want := range map[string]string{"/etc/lab/token": marker, "./token": marker, key: key} {
		if _, a := mustLoad(t, edit("tokenSecret: "+text), "/etc/lab/token", marker+"\n"); a.Proxmox.TokenSecret.Reveal() != want {
			t.Errorf("%s: got %s", text, a.Proxmox.TokenSecret.Reveal())
		}
	}
}

func TestPullSecretSpellings(t *testing.T) {
	pretty := "{\n  \"auths\": {\n    \"quay.example\": {\n      \"email\": \"" + marker + "@lab.example\",\n      \"auth\": \"dXNlcjpzM2NyM3RtYXJr\"\n    }\n  }\n}"
	for _, text := range []string{
		pullSecret, "'" + pullSecret + "'", strconv.Quote(pullSecret), "|\n    " + strings.ReplaceAll(pretty, "\n", "\n    "), "~/pull-secret.json",
		"\n    auths:\n      quay.example:\n        auth: dXNlcjpzM2NyM3RtYXJr\n        email: " + marker + "@lab.example", "\n    file: ~/pull-secret.json",
	} {
		wantSame(t, edit("pullSecret: "+text))
	}
	for _, content := range []string{pretty, "\ufeff" + pullSecret + "\r\n", strconv.Quote(pullSecret), "'" + pullSecret + "'", utf16(t, unicode.LittleEndian, unicode.UseBOM, pretty)} {
		wantSame(t, edit("pullSecret: file:p.json"), "/etc/lab/p.json", content)
	}
	cut := pullSecret[:len(pullSecret)-8]
	wantProblem(t, edit("pullSecret: '"+cut+"'"), sources(), "cluster.pullSecret", "cut off")
	wantProblem(t, edit("pullSecret: "+cut), sources(), "answers.yaml:")
	wantProblem(t, edit("pullSecret: file:/p"), sources("/p", cut), "cluster.pullSecret", "file:/p", "cut off")
	wantProblem(t, edit("pullSecret:"), sources(), "cluster.pullSecret: is missing")
	if _, a := mustLoad(t, edit("pullSecret:\n  distribution: okd")); a.Cluster.PullSecret.Reveal() != OKDPullSecret {
		t.Error("OKD without a pull secret lacks the placeholder")
	}
}

func TestSizeSpellings(t *testing.T) {
	for _, text := range []string{"32G", "32 GB", "32gi", "32", "32768", "32768 MiB", "34359738368", "0.03125T"} {
		wantSame(t, edit("memory: "+text))
	}
	for _, text := range []string{"120", "122880", "120 GB", "119.5G"} {
		wantSame(t, base+"  disk: "+text)
	}
	if _, a := mustLoad(t, edit("memory: 16000 MiB")); a.VM.Memory.String() != "16000MiB" {
		t.Errorf("got %s", a.VM.Memory)
	}
	wantProblem(t, edit("memory: 512"), sources(), "vm.memory", "512MiB or 512GiB?")
	wantProblem(t, base+"  disk: 5000", sources(), "vm.disk", "5000MiB or 5000GiB?")
}

func TestNameserverSpellings(t *testing.T) {
	wantSame(t, edit("nameservers: 192.0.2.1"))
	for _, text := range []string{"192.0.2.1, 198.51.100.53", "192.0.2.1 198.51.100.53", `["192.0.2.1,198.51.100.53", 192.0.2.1]`} {
		_, a := mustLoad(t, edit("nameservers: "+text, "address: 192.0.3.0/23"))
		if got := field.Join(a.Node.Nameservers); got != "192.0.2.1, 198.51.100.53" {
			t.Errorf("%s: got %s", text, got)
		}
	}
	wantSame(t, edit("address: 192.0.2.50/255.255.255.0"))
}

func TestSSHKeySpellings(t *testing.T) {
	for _, text := range []string{publicKey, "~/.ssh/id_ed25519.pub", "|\n    # mine\n    " + publicKey, "[{file: ~/.ssh/id_ed25519.pub}]"} {
		wantSame(t, edit("sshKeys: "+text))
	}
	_, a := mustLoad(t, edit("sshKeys: "+publicKey+", at home, file:~/.ssh/id_ed25519.pub"))
	if keys := a.Cluster.SSHKeys; len(keys) != 2 || keys[0] != publicKey+", at home" {
		t.Errorf("got %q", keys)
	}
}

func TestMistakenKeysAndLeftovers(t *testing.T) {
	wantProblem(t, strings.Replace(base, "baseDomain", "baseDomian", 1), sources(), "answers.yaml:3:3: cluster.baseDomian", "did you mean cluster.baseDomain?")
	wantProblem(t, strings.Replace(base, "tokenID", "token_id", 1), sources(), "did you mean proxmox.tokenID?")
	wantProblem(t, strings.Replace(base, "proxmox:", "proxmx:", 1), sources(), "did you mean proxmox?")
	wantProblem(t, base+"  vlan: 40", sources(), "vm.vlan", "did you mean proxmox.vlan?")
	wantProblem(t, edit("name: sno\n  name: other"), sources(), "cluster.name", "line 2 and line 3")
	wantProblem(t, base+"vm:\n  cores: 4", sources(), "vm: is given twice")
	wantProblem(t, edit("tokenSecret: env:UNSET_TOKEN"), sources(), "proxmox.tokenSecret", "UNSET_TOKEN")
	for _, text := range []string{"{{ vault_x }}", `"{{ vault_x }}"`, `"{{ vault_x | default('` + marker + `') }}"`, "{{ vault_x }}/24"} {
		wantProblem(t, edit("tokenSecret: "+text), sources(), "answers.yaml:16:", "{{ vault_x ")
	}
	wantProblem(t, edit("tokenSecret: ${TOKEN}"), sources(), "${TOKEN}", "env:NAME")
	wantProblem(t, edit("tokenSecret: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    "+marker), sources(), "Ansible Vault")
}

func utf16(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, bom).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(base, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM":              "\ufeff" + base,
		"CRLF":             crlf,
		"UTF-16 LE":        utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16 BE":        utf16(t, unicode.BigEndian, unicode.UseBOM, base),
		"Latin-1 comment":  "# caf\xe9\n" + base,
		"document markers": "---\n" + base + "...\n---\n",
		"comments":         "# top\n" + strings.ReplaceAll(base, "\n", " # why\n"),
		"anchors":          edit("gateway: &router 192.0.2.1", "nameservers: [*router]"),
		"merge keys":       "x-size: &size {cores: 8, memory: 64GiB}\n" + base + "  <<: *size\n",
		"Markdown fence":   "```yaml\n" + base + "```\n",
		"no-break spaces":  strings.ReplaceAll(base, " ", "\u00a0"),
		"empty sections":   base + "dns:\nbackup: {}\n",
	} {
		t.Run(name, func(t *testing.T) { wantSame(t, text) })
	}
}
