package steps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// CompareFrozen compares the answers with those that are frozen into the cluster. A
// changed secret or file only warns; anything else is refused by name.
func (rb *Runbook) CompareFrozen() ([]engine.Warning, error) {
	return compareFrozen(rb, rb.State.Facts())
}

func compareFrozen(rb *Runbook, facts state.Facts) ([]engine.Warning, error) {
	var warnings []engine.Warning
	var refused []error
	changes := rb.Answers.Changed(facts.Seal.Answers)
	if i := slices.IndexFunc(changes, func(c answers.Change) bool { return c.Key == "cluster.distribution" }); i >= 0 {
		changes = changes[i : i+1] // most of the others follow from it
	}
	for _, change := range changes {
		switch key, was, is := change.Key, change.Was, change.Now; {
		// A MAC or a version is unchanged if it spells out what the old answer was resolved to.
		case key == "node.mac" && (is == "" || is == facts.MAC):
		case key == "cluster.version" && openshift.Version(is).Admits(openshift.Version(facts.Release.Version)):
		case key == "cluster.version" && cluster.PhaseOf(facts).Installed() && len(rb.Answers.Changed(facts.Seal.Answers)) == 1:
			if err := rb.RefuseJump(facts.Release.Version, is); err != nil {
				return warnings, err
			}
			return warnings, engine.Refused("cluster.version is now %s, and the cluster runs %s", is, facts.Release.Version).
				WithHint("`snowiz upgrade %s --to %s` upgrades it; or put the answer back", rb.State.Name, is)
		case key == "nodes":
			refused = append(refused, fmt.Errorf("the control planes cannot change after the first boot: the further ones were %s, and are now %s", cmp.Or(was, "none"), cmp.Or(is, "none")))
		case change.OnChange == answers.WarnOfChange:
			warnings = append(warnings, engine.Warning{
				Text: key + " has changed since the cluster was built; the cluster keeps the old one",
				Hint: "`snowiz rebuild` would install again with the new one",
			})
		case strings.HasPrefix(was, "sha256:") || strings.HasPrefix(is, "sha256:"):
			refused = append(refused, fmt.Errorf("%s has changed, and cannot change after the first boot", key))
		default:
			refused = append(refused, fmt.Errorf("%s cannot change after the first boot: it was %q, and is now %q", key, was, is))
		}
	}
	if refused == nil {
		return warnings, nodeChanges(rb, facts)
	}
	if rb.vms.First().RefuseOtherServer() != nil {
		return warnings, engine.Refused("%s", errors.Join(refused...)).
			WithHint("these answers also name another Proxmox than the one that has %s: for a second cluster, choose another cluster.name or --state-dir", rb.State.Name)
	}
	return warnings, engine.Refused("%s", errors.Join(refused...)).
		WithHint("put it back, or erase the cluster and install it anew with `snowiz rebuild %s --answers FILE`", rb.State.Name)
}

// nodeChanges returns a refusal if a further node's entry no longer describes the machine that it was made as.
func nodeChanges(rb *Runbook, facts state.Facts) error {
	for _, node := range rb.NodesWhere(isFurther) {
		saved := cmp.Or(facts.Node(node.Name), &state.Node{})
		switch {
		case saved.Removing:
			return engine.Refused("the removal of %s has begun, so it cannot stay", node.Name).WithHint("%s", node.ReinstallHint())
		case saved.Started() && saved.SSH != node.Host.SSH:
			return engine.Refused("the node %s had ssh %q and now has %q, which is another machine", node.Name, saved.SSH, node.Host.SSH).
				WithHint("put it back, or give the new machine a name of its own")
		case !facts.Sealed() || saved.Seal.Build != facts.Seal.Build:
			continue
		}
		now := node.Frozen()
		for _, key := range slices.Sorted(maps.Keys(now)) {
			if was := saved.Seal.Answers[key]; was != now[key] {
				change := fmt.Sprintf("it was %q, and is now %q", was, now[key])
				if key == "nmstate" {
					change = "it has changed"
				}
				return engine.Refused("the %s of the node %s cannot change after its first boot: %s", key, node.Name, change).WithHint("put it back, or %s", node.ReinstallHint())
			}
		}
	}
	for _, node := range rb.DepartedNodes() {
		if facts.Sealed() && facts.Completed.IsZero() && slices.Contains(facts.Build.Nodes, node.Name) {
			return engine.Refused("the install waits for every node of its ISO, so %s cannot leave before it has finished", node.Name).
				WithHint("put it back until then, or start again without it: `snowiz rebuild %s --answers FILE`", rb.State.Name)
		}
	}
	return nil
}
