package answers

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"snowiz/internal/answers/field"
)

func TestPagesFitASmallScreen(t *testing.T) {
	for _, page := range Pages() {
		// The wizard's tests draw the pages whose fields are alternatives, for each provider and issuer.
		if len(page.Fields) > 4 && !slices.Contains([]string{"local-dns", "public-dns", "dns-details", TLSPage}, page.ID) {
			t.Errorf("page %s has %d fields", page.ID, len(page.Fields))
		}
		for _, f := range page.Fields {
			if f.Label == "" || len(f.Label) > 20 || !strings.HasSuffix(f.Help, ".") {
				t.Errorf("%s: label %q, help %q", f.Key, f.Label, f.Help)
			}
		}
	}
}

func TestFormsGiveWhatTheFileGives(t *testing.T) {
	typed := map[string]string{
		"cluster.name": "sno", "cluster.baseDomain": " Lab.Example. ", "cluster.pullSecret": pullSecret + "\n", "cluster.sshKeys": "~/.ssh/id_ed25519.pub",
		"node.address": "192.0.2.50/24", "proxmox.url": "pve.example", "proxmox.tokenID": "snowiz@pve!wizard",
		"proxmox.tokenSecret": "env:PROXMOX_TOKEN_SECRET", "proxmox.node": "pve1", "proxmox.storage": "local-lvm",
	}
	d := NewDraft()
	for _, f := range Fields() {
		if text, ok := typed[f.Key]; ok {
			d.Set(f.Key, text)
		} else if use := d.Outline()[f.Key]; use.Required {
			d.Set(f.Key, use.Default)
		}
	}
	_, want := mustLoad(t, edit("mac:"))
	if got, problems := d.Resolve(sources()); problems != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\ngot  %+v\nwant %+v", problems, got, want)
	}
	clone := d.Clone()
	clone.Set("node.gateway", "192.0.3.1")
	if _, problems := clone.Resolve(sources()); problems.Error() != "node.gateway: 192.0.3.1 is outside 192.0.2.0/24" || d.Get("node.gateway") != "192.0.2.1" {
		t.Error(problems)
	}
}

func TestFieldsFollowTheDistribution(t *testing.T) {
	d, _ := mustLoad(t, base+"image: {minimal: true}")
	asked := func() []string {
		return slices.DeleteFunc([]string{"cluster.pullSecret", "host.ssh", "proxmox.url"}, func(key string) bool { return !d.Outline()[key].Applies })
	}
	if got := field.Join(asked()); got != "cluster.pullSecret, proxmox.url" {
		t.Errorf("openshift asks for %s", got)
	}
	d.Set("cluster.distribution", "kubernetes")
	d.Set("cluster.version", "")
	d.Set("vm.memory", "")
	a, problems := d.Resolve(sources())
	if problems != nil || a.VM.Cores != 2 || a.VM.Memory != 4*GiB || a.VM.Disk != 32*GiB || a.Network.Pods[0].String() != "10.244.0.0/16" || a.Image.Minimal {
		t.Errorf("%v\n%+v", problems, a)
	}
	d.Set("host.ssh", "me@kube.example:2222")
	if saved := string(d.Marshal()); field.Join(asked()) != "host.ssh" || strings.Contains(saved, "proxmox") || !strings.Contains(saved, "ssh://me@kube.example:2222") {
		t.Errorf("a host is asked for %s, and saves:\n%s", asked(), saved)
	}
}

func examples(t testing.TB) []string {
	t.Helper()
	files, _ := filepath.Glob("../../examples/*.yaml")
	fixtures, _ := filepath.Glob("testdata/v1/*.yaml")
	if len(files) == 0 {
		t.Fatal("no examples")
	}
	var texts []string
	for _, file := range append(files, fixtures...) {
		texts = append(texts, readFile(t, file))
	}
	return texts
}

func TestExamplesLoadAndFitTheSchema(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema()))
	if err != nil || compiler.AddResource("answers.json", document) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("answers.json")
	validate := func(text string) error {
		var value any
		if err := yaml.Load([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
	for _, text := range examples(t) {
		d := mustLoadBuilt(t, text)
		for _, form := range []string{text, string(d.Marshal()), string(d.JSON(sources()))} {
			if err := validate(form); err != nil {
				t.Errorf("%v\n%s", err, form)
			}
		}
	}
	for _, text := range []string{
		base + "  coers: 8", base + "dsn: {}", base + "dns: {local: {provider: route53}}", edit("name:"),
		base + "certificates: [{namespace: a, service: b, secret: c, hostname: d}]",
	} {
		if validate(text) == nil {
			t.Errorf("the schema accepts:\n%s", text)
		}
	}
}

func TestGeneratedDocumentsAreCurrent(t *testing.T) {
	const page, divider = "../../docs/answers.md", "-update -->\n"
	head, _, _ := strings.Cut(readFile(t, page), divider)
	for path, want := range map[string]string{page: head + divider + string(Reference()), "../../docs/answers.schema.json": string(Schema())} {
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if readFile(t, path) != want {
			t.Errorf("%s is stale; run: go test ./internal/answers -update", path)
		}
	}
}
