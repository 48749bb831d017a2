package wizard

import (
	"strings"
	"testing"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
)

func TestDifferencesShowOldBesideNewAndNoSecret(t *testing.T) {
	const applied = `
cluster: {name: sno, baseDomain: lab.example, version: "4.20"}
node: {address: 192.0.2.50/24}
proxmox: {node: pve1, storage: local-lvm, tokenSecret: old-secret}
nodes: [{name: w1, address: 192.0.2.51, memory: 8GiB}, {name: w2, address: 192.0.2.52, memory: 8GiB}]
login: {users: [{name: anna, password: old-secret}]}`
	for _, c := range []struct{ key, text, want string }{
		{"vm.memory", "32768MiB", ""},
		{"vm.memory", "48GiB", "Memory: 32GiB → 48GiB"},
		{"storage.size", "100GiB", ": none → 100GiB"},
		{"proxmox.tokenSecret", "new-secret", "Token secret changes"},
		{"proxy.http", "http://me:new-secret@proxy.lab.example:3128", " changes"},
		{"login.users", "[{name: anna, password: new-secret}]", "Password of anna changes"},
		{"nodes", "[{name: w2, address: 192.0.2.52, memory: 16GiB}, {name: w3, address: 192.0.2.53}]", "Memory of w2: 8GiB → 16GiB\nFurther nodes: add w3\nFurther nodes: remove w1"},
	} {
		was, problems := answers.Read("answers.yaml", []byte(applied))
		if problems != nil {
			t.Fatal(problems)
		}
		now := was.Clone()
		now.Set(c.key, c.text)
		if got := strings.Join(differences(was, now), "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") || strings.Contains(got, "-secret") {
			t.Errorf("%s: %s gave %q", c.key, c.text, got)
		}
	}
}

func TestFindingsUseTheLabelsOfTheForms(t *testing.T) {
	for hint, want := range map[string]string{
		"set proxmox.storage to an SSD":                  `set "Disk storage" to an SSD`,
		"change node.address":                            `change "Node › Address"`,
		"look at pve.lab.example":                        "look at pve.lab.example",
		"confirm with --yes; the old value is put back":  "the old value is put back",
		"it belongs to someone else; confirm with --yes": "it belongs to someone else",
	} {
		if got := inFormWords(engine.Outcome{Hint: hint})[0].Hint; got != want {
			t.Errorf("%q became %q", hint, got)
		}
	}
}
