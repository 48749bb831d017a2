package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/machine"
	"snowiz/internal/ui/prompt"
	"snowiz/internal/ui/screen"
	"snowiz/internal/ui/wizard"
	"snowiz/internal/wire"
)

// wizardWorld hands the wizard its look-ups. All of them only read.
func wizardWorld(a *app, isNew bool) wizard.World {
	list := func(of string, load func(context.Context, *steps.Runbook) ([]prompt.Option, error)) wizard.List {
		return wizard.List{Of: of, Load: func(ctx context.Context, given *answers.Answers) ([]prompt.Option, error) {
			rb, err := a.openReadOnly(input{resolved: given})
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(ctx, rb.Pace.Check)
			defer cancel()
			options, err := load(ctx, rb)
			if err == nil && len(options) == 0 {
				err = explainEmptyList(ctx, rb, of)
			}
			return options, err
		}}
	}
	return wizard.World{
		Sources: wizardSources(a), Found: findOnWorkstation(a), Inspect: a.inspect, TokenCommands: proxmox.TokenCommands(),
		Applied: func(given *answers.Answers) *answers.Draft {
			if !a.isBuilt(given) {
				return nil
			}
			if saved, err := a.openDraft(a.savedPath(given.Cluster.Name)); err == nil {
				return saved.Draft
			}
			return nil
		},
		FreeAddress: func(ctx context.Context, given *answers.Answers) netip.Addr {
			rb, err := a.openReadOnly(input{resolved: given})
			if err != nil {
				return netip.Addr{}
			}
			return machine.FreeAddress(ctx, rb.Cluster)
		},
		Lists: map[string]wizard.List{
			"proxmox.node":           list("nodes", listNodes),
			"proxmox.storage":        list("storages for disks", listDiskStorages),
			"proxmox.isoStorage":     list("storages for images", listImageStorages),
			"storage.proxmoxStorage": list("storages for disks", listDiskStorages),
			"proxmox.bridge":         list("bridges", listBridges),
		},
		Check: func(ctx context.Context, given *answers.Answers, wanted func([]string) bool) []engine.Outcome {
			rb, err := a.openReadOnly(input{resolved: given})
			if err != nil {
				return []engine.Outcome{engine.VerdictStop.Because(a.explain(err))}
			}
			defer rb.Close()
			if running, outgrown := steps.OutgrownVersion(rb.State.Facts(), given.Cluster.Version); outgrown {
				given.Cluster.Version = running
			}
			checks := slices.Concat(engine.SelectChecks(rb.Checks(), nil, a.skipChecks), existingChecks(rb, isNew), rb.DNS().ManualChecks(), precautions(rb))
			return engine.RunChecks(ctx, slices.DeleteFunc(checks, func(c engine.Check) bool { return !wanted(c.Keys) }), rb.Pace.Check)
		},
	}
}

// explainEmptyList explains an empty list by the token's rights, taking Proxmox's usual
// names for what could not be chosen yet.
func explainEmptyList(ctx context.Context, rb *steps.Runbook, of string) error {
	p := &rb.Answers.Proxmox
	p.Storage, p.ISOStorage, p.Bridge = cmp.Or(p.Storage, "local-lvm"), cmp.Or(p.ISOStorage, "local"), cmp.Or(p.Bridge, "vmbr0")
	for _, check := range steps.New(rb.Cluster).Checks() { // a new runbook, for the changed answers
		if check.Name != "rights" {
			continue
		}
		if o := check.Run(ctx); o.Verdict == engine.VerdictStop {
			return engine.Refused("Proxmox lists no %s: %s", of, o.Text).WithHint("%s", o.Hint)
		}
	}
	return nil
}

// precautions shows on the review what a run would warn of.
func precautions(rb *steps.Runbook) (checks []engine.Check) {
	for _, w := range rb.Precautions() {
		checks = append(checks, engine.Check{Name: "answers", Run: func(context.Context) engine.Outcome {
			return engine.VerdictWarn.Say("%s", w.Text).WithHint("%s", w.Hint)
		}})
	}
	return checks
}

// existingChecks tell what the answers mean for a cluster that already has their name.
func existingChecks(rb *steps.Runbook, isNew bool) []engine.Check {
	if !rb.State.Has(state.AnswersFile) || !rb.State.Facts().Started() {
		return nil
	}
	checks := []engine.Check{{Name: wizard.FrozenCheck, Unskippable: true, Run: func(context.Context) engine.Outcome {
		if _, err := rb.CompareFrozen(); err != nil {
			return engine.VerdictStop.Because(err)
		}
		return engine.VerdictPass.Say("the answers fit the cluster")
	}}}
	if !isNew {
		return checks
	}
	return append(checks, engine.Check{Name: wizard.NameCheck, Keys: []string{"cluster.name"}, Run: func(context.Context) engine.Outcome {
		return engine.VerdictAsk.Say("there is a cluster named %s already, and these answers will replace its own", rb.State.Name).
			WithHint("for a second cluster, choose another name")
	}})
}

func (a *app) inspect(ctx context.Context, e answers.Endpoint) (*wizard.Certificate, error) {
	untrusted, err := a.world.Net.Inspect(ctx, e.URL, wire.Trust{CA: e.CA, Fingerprint: e.Fingerprint})
	if untrusted == nil {
		return nil, err
	}
	return &wizard.Certificate{Host: untrusted.Host, Subject: untrusted.Subject, Fingerprint: untrusted.Fingerprint}, nil
}

// findOnWorkstation looks where SSH keys and a downloaded pull secret usually are.
func findOnWorkstation(a *app) map[string]string {
	present := func(dirs []string, names ...string) (found []string) {
		for _, dir := range dirs {
			for _, name := range names {
				path := filepath.Join(dir, name)
				if info, err := os.Stat(strings.Replace(path, "~", a.sources.Home, 1)); err == nil && info.Mode().IsRegular() {
					found = append(found, "file:"+path)
				}
			}
		}
		return found
	}
	recipient := cmp.Or(present([]string{"~/.ssh"}, "id_ed25519.pub", "id_rsa.pub")...) // the types that age takes
	if a.lab != nil {                                                                   // the demo has a home of its own, and keeps away from the working folder
		return map[string]string{"backup.recipients": recipient}
	}
	return map[string]string{
		"cluster.sshKeys":    strings.Join(present([]string{"~/.ssh"}, "id_ed25519.pub", "id_ecdsa.pub", "id_rsa.pub"), ", "),
		"backup.recipients":  recipient,
		"cluster.pullSecret": cmp.Or(present([]string{".", "~", "~/Downloads"}, "pull-secret.json", "pull-secret.txt", "pull-secret")...),
	}
}

func option(name string, details ...string) prompt.Option {
	details = slices.DeleteFunc(details, func(d string) bool { return d == "" })
	return prompt.Option{Label: name, Value: name, Detail: strings.Join(details, ", ")}
}

func listNodes(ctx context.Context, rb *steps.Runbook) (options []prompt.Option, err error) {
	nodes, err := rb.Proxmox().Nodes(ctx)
	for _, n := range nodes {
		switch {
		case !n.Online():
		case n.Memory.Int() == 0: // the token may not see its figures
			options = append(options, option(n.Name))
		default:
			options = append(options, option(n.Name, screen.Count(int(n.Cores.Int()), "core"),
				fmt.Sprintf("%s of %s memory free", engine.Size(n.Memory.Int()-n.Used.Int()), engine.Size(n.Memory.Int()))))
		}
	}
	return options, err
}

func listDiskStorages(ctx context.Context, rb *steps.Runbook) ([]prompt.Option, error) {
	return listStorages(ctx, rb, proxmox.ContentDisks)
}

func listImageStorages(ctx context.Context, rb *steps.Runbook) ([]prompt.Option, error) {
	return listStorages(ctx, rb, rb.UploadContent())
}

func listStorages(ctx context.Context, rb *steps.Runbook, content string) (options []prompt.Option, err error) {
	storages, err := rb.Proxmox().Storages(ctx, rb.Answers.Proxmox.Node)
	for _, s := range storages {
		if s.Holds(content) && s.Active.Bool() {
			options = append(options, option(s.Name, engine.Size(s.Free.Int())+" free", s.Type))
		}
	}
	if len(storages) > 0 && len(options) == 0 {
		return nil, engine.Failed("no storage on %s that the token sees takes the content %q", rb.Answers.Proxmox.Node, content).
			WithHint("add that content to one under Datacenter > Storage")
	}
	return options, err
}

func listBridges(ctx context.Context, rb *steps.Runbook) (options []prompt.Option, err error) {
	bridges, err := rb.Proxmox().Bridges(ctx, rb.Answers.Proxmox.Node)
	for _, b := range bridges {
		vlans := ""
		if b.VLANAware.Bool() || b.VnetVLANAware.Bool() {
			vlans = "VLAN-aware"
		}
		options = append(options, option(b.Name, b.CIDR, vlans, strings.TrimSpace(b.Comment)))
	}
	return options, err
}

// wizardSources lets the wizard review the answers of a built cluster, even those that a new build
// would refuse.
func wizardSources(a *app) answers.Sources {
	sources := a.sources
	sources.Built = a.isBuilt
	return sources
}
