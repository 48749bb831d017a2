package importer

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"snowiz/internal/answers"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// marker is in every secret of the test data.
const marker = "s3cr3tmark"

// TestMain seeds the property test, unless -rapid.seed is given.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

func samples(t testing.TB) map[string][]File {
	t.Helper()
	all := map[string][]File{}
	for _, name := range []string{"static", "bond", "no-hosts", "ansible"} {
		files, err := ReadFiles(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		all[name] = files
	}
	return all
}

type failer interface{ Fatalf(string, ...any) }

// run imports, and checks what holds for any input: the answers have no malformed key or value.
func run(t failer, files ...File) (shown string) {
	out, notes, err := Import(files)
	if err != nil {
		return err.Error()
	}
	d, problems := answers.Read("answers.yaml", out)
	_, more := d.Resolve(answers.Sources{})
	for _, p := range append(problems, more...) {
		if !p.Unavailable && !p.Clash && !strings.HasPrefix(p.Text, "is missing") {
			t.Fatalf("%v\n%s", p, out)
		}
	}
	shown = string(out) + "---\n"
	for _, n := range notes {
		shown += n.String() + "\n"
	}
	return shown
}

func TestSamples(t *testing.T) {
	for name, files := range samples(t) {
		got, golden := run(t, files...), filepath.Join("testdata", name+".golden")
		if *update {
			if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, _ := os.ReadFile(golden); got != string(want) || strings.Contains(got, marker) {
			t.Errorf("%s differs from %s, or shows a secret:\n%s", name, golden, got)
		}
	}
}

func TestSmallInputs(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"hosts.ini", "[pve]\nproxmox_api ansible_host=192.0.2.2 ansible_port=8443\n[all:vars]\nsno_vlan = 40\n", "url: https://192.0.2.2:8443\n  tokenSecret: env:PROXMOX_TOKEN_SECRET\n  vlan: 40"},
		{"host_vars/proxmox_api.yml", "ansible_host: pve.example", "url: https://pve.example:8006"},
		{"site.yml", "- hosts: all\n  vars:\n    ocp_version: 4.20", `version: "4.20"`},
		{"v.yml", "ocp_version: 4.2", "dropped: v.yml:1: ocp_version: as cluster.version: 4.2 is too old to install; did you mean 4.20?"},
		{"v.yml", "sno_ip: 192.0.2.50", "no prefix length was found"},
		{"v.yml", "sno_ip: 192.0.2.50/24\nsno_gateway: 192.0.3.1", "needed: node.gateway: 192.0.3.1 is outside"},
		{"v.yml", "sno_ip: {{ lab_ip }}", "sno_ip: has the Jinja expression {{ lab_ip }}"},
		{"v.yml", "ocp_dns_ttl: 60", "dns.public.ttl has no use"},
		{"v.yml", "proxmox_api_token_id: root@pam!a=" + marker, "belongs in proxmox.tokenSecret"},
		{"a.yaml", "rendezvousIP: 192.0.2.50\nhosts:\n- interfaces: [{macAddress: '52:54:00:00:00:50'}]", "dhcp: true"},
		{"a.yaml", "hosts:\n- networkConfig: {interfaces: [{type: bond, 802.1x: {private-key-password: " + marker + "}}]}", "nmstate: file:~/nmstate.yaml"},
		{"i.yaml", "baseDomain: lab.example\nsshKey: |\n  -----BEGIN OPENSSH PRIVATE KEY-----\n  " + marker, "this is a private key"},
		{"i.yaml", "baseDomain: a.example\nbaseDomain: b.example", "i.yaml:2: baseDomain: is given twice"},
		{"i.yaml", "baseDomain: a.example\n---\nbaseDomain: b.example", "one cluster at a time"},
		{"i.yaml", "pullSecret: '" + marker, "i.yaml:1:13: this is not valid YAML"},
		{"vault.yml", "$ANSIBLE_VAULT;1.1;AES256\n" + marker, "encrypted with Ansible Vault"},
		{"hosts.ini", "[all:vars]\n; caf\xe9\nsno_vlan=40 # caf\xe9\n", "vlan: 40"},
		{"hosts.ini", "[all:vars]\nsno_credentials_dir=/caf\xe9\n", "hosts.ini:2:1: a value holds a byte that is not UTF-8; save the file as UTF-8"},
		{"v.yml", "# caf\xe9\nsno_credentials_dir: /Grüße", "dir: /Grüße"},
		{"v.yml", "# caf\xe9\nsno_credentials_dir: /caf\xe9", "v.yml:2:1: a value holds a byte that is not UTF-8"},
		{"other.yaml", "kind: Pod", "found no install-config"},
	} {
		if got := run(t, File{Name: c.name, Data: []byte(c.text)}); !strings.Contains(got, c.want) || strings.Contains(got, marker) {
			t.Errorf("%s\nlacks %q, or shows a secret:\n%s", c.text, c.want, got)
		}
	}
	_, err := ReadFiles("testdata/absent")
	if _, ok := errors.AsType[answers.Problems](err); !ok {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestDamagedFilesShowNoSecret(t *testing.T) {
	all := samples(t)
	rapid.Check(t, func(t *rapid.T) {
		var files []File
		for _, f := range all[rapid.SampledFrom([]string{"static", "bond", "no-hosts", "ansible"}).Draw(t, "sample")] {
			lines := strings.Split(string(f.Data), "\n")
			i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			key, _, _ := strings.Cut(lines[i], ":")
			lines[i] = rapid.SampledFrom([]string{
				"", key + ":", key + ": []", key + ": {a: b}", key + `: "{{ x }}"`, " " + lines[i], lines[i][:len(lines[i])*3/4], lines[i] + "\n" + lines[i],
			}).Draw(t, "damage")
			files = append(files, File{Name: f.Name, Data: []byte(strings.Join(lines, "\n"))})
		}
		if shown := run(t, files...); strings.Contains(shown, marker) {
			t.Fatal(shown)
		}
	})
}

func FuzzImport(f *testing.F) {
	for _, files := range samples(f) {
		for _, file := range files {
			f.Add(strings.ReplaceAll(string(file.Data), marker, "x"), "")
		}
	}
	f.Add(strings.ReplaceAll(iniInventory, marker, "x"), "")
	f.Add(install(threeOnBaremetal)+agent(staticHost("m0", "master", 50), dhcpHost("w1", "worker", 53)), "")
	f.Fuzz(func(t *testing.T, text, around string) {
		secrets := fmt.Sprintf("ocp_pull_secret: %s\nproxmox_api_token_secret: %[1]s\ndme_account_key: %[1]s\n", strconv.Quote(around+"-"+marker+around))
		shown := run(t, File{Name: "a.yaml", Data: []byte(text)}, File{Name: "secrets.yml", Data: []byte(secrets)})
		if strings.Contains(shown, marker) && !strings.Contains(text, marker) {
			t.Fatal(shown)
		}
	})
}
