package steps

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

const (
	commonAnswers = `
node: {address: 192.0.2.50/24, gateway: 192.0.2.1, nameservers: [192.0.2.1]}
registry: {enabled: true}
backup: {dir: /backup}
`
	onProxmox = "proxmox: {url: pve.example, tokenID: a@pve!b, tokenSecret: c, node: pve1, storage: fast, isoStorage: local, bridge: vmbr0}\n"
	kubeadm   = "cluster: {name: sno, baseDomain: lab.example, distribution: kubernetes}\n"
)

func setups() map[string]string {
	return map[string]string{
		"okd": commonAnswers + onProxmox + "cluster: {name: sno, baseDomain: lab.example, distribution: okd, version: '4.20'}\n" +
			"image: {minimal: true, bootArtifactsURL: 'http://192.0.2.9/boot'}\n",
		"kubernetes": commonAnswers + onProxmox + kubeadm,
		"host":       "host: {ssh: node.example}\nregistry: {enabled: true}\n" + kubeadm,
	}
}

func phases() map[string]state.Facts {
	vm, seal, upload := state.VM{ID: 102}, state.Seal{Build: "b"}, []state.Volume{{ID: "local:iso/a.iso"}}
	return map[string]state.Facts{
		"new":        {},
		"prepared":   {VM: vm, Volumes: upload},
		"sealed":     {VM: vm, Volumes: upload, Seal: seal},
		"installed":  {VM: vm, Seal: seal, Completed: time.Now(), Merged: []state.Merge{{File: "config"}}},
		"rebuilding": {VM: vm, Replacing: seal},
	}
}

func runbook(t *testing.T, setup, phase string) *Runbook {
	t.Helper()
	draft, _ := answers.Read("answers.yaml", []byte(setups()[setup]))
	resolved, problems := draft.Resolve(answers.Sources{})
	folder, err := state.Store{Root: t.TempDir()}.OpenReadOnly("sno")
	if err := cmp.Or(problems.Err(), err); err != nil {
		t.Fatal(err)
	}
	if err := folder.Update(func(f *state.Facts) { *f = phases()[phase] }); err != nil {
		t.Fatal(err)
	}
	return New(&cluster.Cluster{Answers: resolved, State: folder})
}

func TestEveryListIsValidAndUsesOnlyKeysThatItsCommandReads(t *testing.T) {
	named := map[string]bool{}
	for _, key := range slices.Concat(MergeKeys(), CertificateKeys(), RotateKeys(), StatusKeys(), DestroyKeys()) {
		named[key] = true
	}
	for setup := range setups() {
		for phase := range phases() {
			rb := runbook(t, setup, phase)
			stop, _ := rb.StopSteps()
			start, _ := rb.StartSteps()
			for command, c := range map[string]struct {
				list  []engine.Step
				reads answers.Needs
			}{
				"install": {rb.Steps(nil), nil}, "destroy": {rb.DestroySteps(), DestroyKeys()}, "rotate": {rb.RotationSteps(), RotateKeys()},
				"stop": {stop, StatusKeys()}, "start": {start, StatusKeys()},
			} {
				if err := engine.Validate(c.list); err != nil {
					t.Errorf("%s, %s, %s: %v", setup, phase, command, err)
				}
				for _, step := range c.list {
					for _, key := range step.Uses {
						if named[key] = true; !c.reads.Has(key) {
							t.Errorf("%s: the step %s uses %s, which the command does not read", command, step.ID, key)
						}
					}
				}
			}
			for _, check := range rb.Checks() {
				for _, key := range check.Keys {
					named[key] = true
				}
			}
		}
	}
	for key := range named {
		if !answers.IsKey(key) {
			t.Errorf("there is no answer %q", key)
		}
	}
}

func TestAnUnavailableAnswerStopsOnlyTheStepsThatUseIt(t *testing.T) {
	for _, c := range []struct {
		setup, phase, only, key string
		stops                   bool
	}{
		{"okd", "new", "", "cluster.pullSecret", true},
		{"okd", "new", "vm", "cluster.pullSecret", false},
		{"okd", "sealed", "", "cluster.pullSecret", false},
		{"okd", "rebuilding", "", "cluster.pullSecret", true},
		{"okd", "new", "tools", "proxmox.tokenSecret", false},
		{"okd", "new", "preflight", "proxmox.tokenSecret", true},
		{"okd", "installed", "sno", "proxmox.tokenSecret", false},
		{"okd", "installed", "registry-disk", "proxmox.tokenSecret", true},
		{"okd", "new", "local-dns", "dns.local.key", true},
		{"okd", "new", "local-dns", "dns.public.key", false},
		{"okd", "sealed", "", "dns.local.key", false},
		{"okd", "sealed", "", "pki.key", true},
		{"okd", "installed", "", "pki.key", false},
		{"kubernetes", "new", "vm", "cluster.sshKeys", true},
		{"kubernetes", "sealed", "", "kubernetes.config", true},
		{"kubernetes", "installed", "", "kubernetes.config", false},
		{"kubernetes", "installed", "", "kubernetes.networkChart.values", true},
		{"host", "installed", "charts", "kubernetes.charts[0].values", true},
	} {
		err := runbook(t, c.setup, c.phase).Validate(Request{Only: strings.Fields(c.only), Unavailable: answers.Problems{{Key: c.key, Unavailable: true}}})
		if _, stopped := errors.AsType[answers.Problems](err); stopped != c.stops || !stopped && err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
