package steps

import (
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

// CompareFrozen compares the answers with those that are frozen into the cluster. A
// changed secret or file only warns; anything else is refused by name.
func (rb *Runbook) CompareFrozen() ([]engine.Warning, error) {
	return compareFrozen(rb, rb.State.Facts())
}

func compareFrozen(rb *Runbook, facts state.Facts) ([]engine.Warning, error) {
	var warnings []engine.Warning
	var refused []error
	for _, change := range rb.Answers.Changed(facts.Seal.Answers) {
		switch key, was, is := change.Key, change.Was, change.Now; {
		// A MAC or a version is unchanged if it spells out what the old answer was resolved to.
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
	if rb.vm.RefuseOtherServer() != nil {
		return warnings, engine.Refused("%s", errors.Join(refused...)).
			WithHint("these answers also name another Proxmox than the one that has %s: for a second cluster, choose another cluster.name or --state-dir", rb.State.Name)
	}
	return warnings, engine.Refused("%s", errors.Join(refused...)).
		WithHint("put it back, or erase the cluster and install it anew with `snowiz rebuild %s --answers FILE`", rb.State.Name)
}
