package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

func (in *Install) seal() engine.Step {
	return engine.Step{
		ID: Seal, Title: "Seal", Groups: []string{groupSNO}, Needs: []string{Attach, LocalDNS},
		Observe: func(context.Context) (engine.Finding, error) {
			if facts := in.State.Facts(); facts.Sealed() {
				return engine.Done("build %s", facts.Seal.Build), nil
			}
			return engine.Todo("record this build as the one that boots"), nil
		},
		Apply: func(context.Context, *engine.Reporter) error {
			return in.State.Update(func(f *state.Facts) {
				f.Seal = state.Seal{Build: f.Build.ID, Time: time.Now(), Answers: f.Build.Answers}
				f.Replacing, f.PreviousBuild = state.Seal{}, nil
			})
		},
	}
}

// Drift compares the answers with those that are frozen into the cluster. A
// changed secret or file only warns; anything else is refused by name.
func (in *Install) Drift() ([]engine.Warning, error) { return in.drift(in.State.Facts()) }

func (in *Install) drift(facts state.Facts) ([]engine.Warning, error) {
	var warnings []engine.Warning
	var refused []error
	for _, change := range in.Answers.Changed(facts.Seal.Answers) {
		switch key, was, is := change.Key, change.Was, change.Now; {
		// These two name what the old answer was resolved to.
		case key == "node.mac" && (is == "" || is == facts.MAC):
		case key == "cluster.version" && openshift.Version(is).Admits(openshift.Version(facts.Release.Version)):
		case change.OnChange == answers.WarnOfChange:
			warnings = append(warnings, engine.Warning{
				Text: key + " has changed since the cluster was built; the cluster keeps the old one",
				Hint: "`snowiz rebuild` would install again with the new one",
			})
		case strings.HasPrefix(was, "sha256:") || strings.HasPrefix(is, "sha256:"):
			refused = append(refused, fmt.Errorf("%s has changed, and is frozen since first boot", key))
		default:
			refused = append(refused, fmt.Errorf("%s is frozen since first boot: it was %q, and is now %q", key, was, is))
		}
	}
	if refused == nil {
		return warnings, nil
	}
	if in.machine().RefuseOtherServer() != nil {
		return warnings, engine.Refused("%s", errors.Join(refused...)).
			WithHint("these answers also name another Proxmox than the one that has %s: for a second cluster, choose another cluster.name or --state-dir", in.State.Name)
	}
	return warnings, engine.Refused("%s", errors.Join(refused...)).
		WithHint("put it back, or erase the cluster and install it anew with `snowiz rebuild %s --answers FILE`", in.State.Name)
}
