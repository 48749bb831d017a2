package steps

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/ca"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// RefuseOrphans keeps a destroy from passing over a VM, or deleting credentials,
// whose facts were lost: their cluster may well run.
// A build's files are preceded by its release or its ID.
func (in *Install) RefuseOrphans(ctx context.Context) error {
	facts := in.State.Facts()
	if facts.VM.ID == 0 && facts.Destroyed.IsZero() && in.Answers.UsesProxmox() {
		// With nothing of its own on Proxmox, a destroy does not depend on reaching it.
		if err := in.machine().RefuseDuplicate(ctx); engine.ClassOf(err) == engine.ClassRefused && !errors.As(err, new(*wire.UntrustedError)) {
			return err
		}
	}
	if len(in.State.Builds()) == 0 || facts.Release.Version != "" || facts.Build.ID != "" || facts.Started() || !facts.Destroyed.IsZero() {
		return nil
	}
	builds := in.State.Path(state.BuildsDir)
	return engine.Refused("%s holds credentials that %s does not know, so their cluster cannot be found; nothing was changed", builds, state.FactsFile).
		WithHint("bring the state back with `%s`; or remove the cluster by hand, and then %s", in.restoreCommand(), builds)
}

// Requires reports whether the selected steps still need an answer whose file
// or variable is not to be had. A nil selection is all of them.
func (in *Install) Requires(selected engine.Selection, key string) bool {
	facts := in.State.Facts()
	complete := !facts.Completed.IsZero()
	only := func(ids ...string) bool {
		for id := range selected {
			if id != Preflight && !slices.Contains(ids, id) {
				return false
			}
		}
		return selected != nil
	}
	has := func(id string) bool { return selected == nil || selected[id] }
	switch section, _, _ := strings.Cut(key, "."); {
	case section == "proxmox":
		return !only(LocalDNS, PublicDNS, Tools) && (!complete || len(facts.Volumes) > 0 || has(stepid.RegistryDisk) && in.wantsRegistryDisk() && !facts.PKI.Registry)
	// Once the records are written, those steps make do with real queries.
	case strings.HasPrefix(key, "dns.local."):
		return has(LocalDNS) && facts.DNS.IsZero() && !facts.Sealed()
	case strings.HasPrefix(key, "dns.public."):
		return has(PublicDNS) && facts.DNS.IsZero() && !facts.Sealed()
	case only(VM, LocalDNS, PublicDNS) && in.Answers.IsOpenShift():
		return false
	case key == "pki.key":
		return !complete || ca.Rotating(in.Cluster) // otherwise it is asked for when something must be signed
	case section == "tools", section == "kubernetes" && answers.OnChangeOf(key) != answers.ApplyChange:
		return !complete
	case answers.OnChangeOf(key) != answers.ApplyChange:
		return !facts.Sealed()
	}
	return true
}

// RequiresToDestroy is Requires for destroy.
func (in *Install) RequiresToDestroy(selected engine.Selection, key string) bool {
	facts := in.State.Facts()
	switch {
	case strings.HasPrefix(key, "proxmox."):
		return facts.VM.ID != 0 && selected[VM] || len(facts.Volumes) > 0 && selected.HasAny(Upload, CloudImage)
	case strings.HasPrefix(key, "dns.local."):
		return selected[LocalDNS] && len(facts.DNS.Of(answers.ProviderOPNsense)) > 0
	case strings.HasPrefix(key, "dns.public."):
		return selected[PublicDNS] && len(facts.DNS.Of(answers.ProviderDNSMadeEasy)) > 0
	}
	return key == "host.sshConfig" && selected.HasAny(Host, stepid.Registry)
}
