package answers

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"snowiz/internal/answers/field"
	"snowiz/internal/secret"
)

func withLiteralSecrets() string {
	return edit("pullSecret: '"+pullSecret+"'", "tokenSecret: '  "+marker+" '", "sshKeys:") +
		"proxy:\n  http: http://me:" + marker + "@proxy.example:3128\n  https: http://proxy.example:3128\n"
}

func saveTo(t *testing.T, d *Draft, dir string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Join(dir, "secrets"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := d.Externalize(func(key string, v secret.Value) (string, error) {
		return "file:secrets/" + key, os.WriteFile(filepath.Join(dir, "secrets", key), []byte(v.Reveal()), 0o600)
	})
	file := filepath.Join(dir, "answers.yaml")
	if err = errors.Join(err, os.WriteFile(file, d.Marshal(), 0o600)); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSavedFolderHoldsItsSecretsAndCanMove(t *testing.T) {
	d, want := mustLoad(t, withLiteralSecrets())
	root := t.TempDir()
	saved := readFile(t, saveTo(t, d, root+"/draft"))
	if strings.Contains(saved, marker) || strings.Count(saved, " file:secrets/") != 3 || !strings.Contains(saved, "https: http://proxy.example:3128") {
		t.Errorf("saved:\n%s", saved)
	}
	d.Set("proxmox.tokenSecret", d.Get("proxmox.tokenSecret"))
	if got, problems := d.Resolve(sources()); !reflect.DeepEqual(got, want) {
		t.Errorf("the draft no longer resolves the same: %v", problems)
	}

	d, _ = ReadFile(root + "/draft/answers.yaml")
	saveTo(t, d, root+"/cluster")
	if err := errors.Join(os.RemoveAll(root+"/draft"), os.Rename(root+"/cluster", root+"/restored")); err != nil {
		t.Fatal(err)
	}
	if _, got, problems := Load(root+"/restored/answers.yaml", SystemSources()); !reflect.DeepEqual(got, want) {
		t.Errorf("the moved folder differs: %v", problems)
	}
}

func TestSavedAnswersMeanTheSameFromAnotherFolder(t *testing.T) {
	files := []string{"/etc/lab/values.yaml", "a: '{{ .Release.Name }}'", "/etc/lab/m/b.yaml", "b: 1", "/etc/lab/m/notes.txt", "", "/etc/c.json", "{}"}
	d, want := mustLoad(t, onHost+`backup: {dir: backups}
kubernetes:
  manifests: [m, ../c.json]
  charts:
    - {name: a, chart: charts/a, values: file:values.yaml}
    - {name: b, chart: b, repo: charts.example, version: 1.10, values: {tag: "1.10", n: 2, t: "{{ x }}"}}
`, files...)
	k := want.Kubernetes
	if want.Backup.Dir != "/etc/lab/backups" || k.Charts[0].Chart != "/etc/lab/charts/a" || k.Charts[1].Version != "1.10" || len(k.Manifests) != 2 ||
		string(k.Charts[1].Values) != `{tag: "1.10", n: 2, t: "{{ x }}"}`+"\n" {
		t.Errorf("got %+v, values %s", want, k.Charts[1].Values)
	}
	again, problems := Read("/elsewhere/answers.yaml", d.Marshal())
	if got, more := again.Resolve(sources(files...)); problems != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v %v\n%s", problems, more, d.Marshal())
	}
}

func TestJSONHasNaturalTypesAndNoSecret(t *testing.T) {
	d, a := mustLoad(t, strings.Replace(withLiteralSecrets(), "  bridge:", "  vlan: '040'\n  bridge:", 1))
	var got map[string]map[string]any
	if err := json.Unmarshal(d.JSON(sources()), &got); err != nil || strings.Contains(string(d.JSON(sources())), marker) {
		t.Fatalf("%v\n%s", err, d.JSON(sources()))
	}
	for key, want := range map[string]any{
		"cluster.version": "4.20", "proxmox.vlan": 40.0, "vm.cores": 8.0, "vm.onBoot": true, "node.nameservers": []any{"192.0.2.1"}, "install.stallTimeout": "30m",
		"cluster.pullSecret": secret.Mask, "proxy.http": secret.Mask, "proxy.https": "http://proxy.example:3128",
	} {
		if section, name, _ := strings.Cut(key, "."); !reflect.DeepEqual(got[section][name], want) {
			t.Errorf("%s is %#v, want %#v", key, got[section][name], want)
		}
	}
	var secrets []string
	for _, v := range a.Secrets() {
		secrets = append(secrets, v.Reveal())
	}
	if want := []string{pullSecret, marker, "http://me:" + marker + "@proxy.example:3128", marker}; !slices.Equal(secrets, want) {
		t.Errorf("got the secrets %q", secrets)
	}
}

func TestChangesAgainstTheSeal(t *testing.T) {
	_, sealed := mustLoad(t, base)
	seal := sealed.Frozen()
	if seal["network.pods"] != "10.128.0.0/14" || strings.Contains(seal["cluster.pullSecret"], marker) {
		t.Errorf("seal: %v", seal)
	}
	delete(seal, "node.ntp") // as if a later release had added it
	for text, want := range map[string][]Change{
		edit("baseDomain: LAB.example.", "memory: 64G", "url: other.example", "tokenSecret: new"): nil,
		base + "network: {pods: 10.128.0.0/14}\nregistry: {enabled: true}":                        nil,
		edit("pullSecret: file:/gone", "sshKeys: file:/gone"):                                     nil,
		edit("gateway: 192.0.2.1\n  ntp: ntp.example"):                                            nil,
		edit("gateway: 192.0.2.2"):                                                                {{Key: "node.gateway", Was: "192.0.2.1", Now: "192.0.2.2", OnChange: RefuseChange}},
		edit("gateway: 192.0.2.1\n  hostname: n.example"):                                         {{Key: "node.hostname", Was: "", Now: "n.example", OnChange: RefuseChange}},
		edit("sshKeys:"): {{Key: "cluster.sshKeys", Was: field.Digest(publicKey), Now: "", OnChange: WarnOfChange}},
	} {
		if _, a, _ := load(text, sources()); !slices.Equal(a.Changed(seal), want) {
			t.Errorf("got %v, want %v, from:\n%s", a.Changed(seal), want, text)
		}
	}
	if OnChangeOf("cluster.name") != RefuseChange || OnChangeOf("cluster.pullSecret") != WarnOfChange || OnChangeOf("dns.local.url") != ApplyChange || OnChangeOf("unknown") != ApplyChange {
		t.Error("OnChangeOf is wrong")
	}
}

// The files under testdata/v1 stand for what users and clusters keep. Add to them, but never change what they say.
func TestFirstFormatStillLoadsTheSame(t *testing.T) {
	files, _ := filepath.Glob("testdata/v1/*.yaml")
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range files {
		d := mustLoadBuilt(t, readFile(t, file))
		a, _ := d.Resolve(sources())
		var want struct {
			Answers map[string]any
			Seal    map[string]string
		}
		var got map[string]any
		// YAML documents in place are no longer printed. The seal and the loop below hold their content.
		saved := readFile(t, strings.TrimSuffix(file, "yaml")+"json")
		masked := regexp.MustCompile(`("(config|values|nmstate)": )".*\\n"`).ReplaceAllString(saved, `$1"`+secret.Mask+`"`)
		if err := errors.Join(json.Unmarshal([]byte(masked), &want), json.Unmarshal(d.JSON(sources()), &got)); err != nil {
			t.Fatal(err)
		}
		for _, chart := range a.Kubernetes.Charts {
			if quoted, _ := json.Marshal(string(chart.Values)); chart.Values != nil && !strings.Contains(saved, string(quoted)) {
				t.Errorf("%s: the values of %s are now %s", file, chart.Name, quoted)
			}
		}
		// With no cluster, a version that is left out means today's default. A cluster keeps its own.
		if a.Cluster.KeepVersion(want.Seal); d.Get("cluster.version") == "" {
			got["cluster"].(map[string]any)["version"] = a.Cluster.Version
		}
		wantSubset(t, file, got, want.Answers)
		if changes := a.Changed(want.Seal); changes != nil || len(want.Seal) == 0 {
			t.Errorf("%s no longer fits its seal: %v", file, changes)
		}
	}
}

func wantSubset(t *testing.T, key string, got, want any) {
	t.Helper()
	inner, nested := want.(map[string]any)
	if !nested && !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %v, and was %v", key, got, want)
	}
	gotInner, _ := got.(map[string]any)
	for name, value := range inner {
		wantSubset(t, key+"."+name, gotInner[name], value)
	}
}

func TestKeysOfASwitchedOffProviderAreKept(t *testing.T) {
	d, problems := Read("answers.yaml", []byte(base+"dns:\n  public:\n    provider: none\n    key: env:DME_KEY\n    secret: env:UNSET_SECRET\n"))
	a, unresolved := d.Resolve(sources())
	if len(problems)+len(unresolved) > 0 {
		t.Fatal(problems, unresolved)
	}
	if key, password, _ := a.DNS.Public.Login(); key.IsZero() || !password.IsZero() || !strings.Contains(string(d.Marshal()), "env:DME_KEY") {
		t.Errorf("the key was not kept:\n%s", d.Marshal())
	}
}
