package steps

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// partsAreHealthy reports whether every node is Ready, and nothing else is known to be wrong. A
// Proxmox or a resolver that the workstation cannot reach says nothing of the cluster.
func (s Status) partsAreHealthy() bool {
	return s.DNS != dnsWrong && s.release.Failure == "" && s.OperatorsHealthy == s.OperatorsTotal &&
		!slices.ContainsFunc(s.Nodes, func(n NodeStatus) bool { return !n.Ready() || n.IsOff() }) &&
		!slices.ContainsFunc(s.Addons, func(a AddonStatus) bool { return !a.Healthy })
}

// dnsWrong is the status of records that are missing or lead elsewhere.
const dnsWrong = "wrong"

// Ready reports whether the cluster says that the node is.
func (n NodeStatus) Ready() bool { return strings.HasPrefix(n.Status, "Ready") }

// IsOff reports whether Proxmox says that the node's VM is stopped or gone.
func (n NodeStatus) IsOff() bool { return n.VM == machine.Stopped || n.VM == machine.Missing }

// advice says what is amiss, each time with the command that puts it right.
func advice(rb *Runbook, s Status) (notes []string) {
	name, facts := rb.State.Name, rb.State.View()
	apply := "`snowiz apply " + remote.QuoteIfNeeded(rb.State.Path(state.AnswersFile)) + "`"
	add := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	switch {
	case facts.Destroying:
		add("A destroy is unfinished: `snowiz destroy %s` carries on with it.", name)
	case rb.Phase().Rebuilding():
		add("A rebuild is unfinished: `snowiz rebuild %s` carries on with it.", name)
	case !rb.Phase().Installed():
		add("The install is unfinished: %s carries on with it.", apply)
	case facts.Revert != nil:
		add("A revert is unfinished: `snowiz snapshot revert %s %s` carries on with it.", facts.Revert.Snapshot, name)
	case s.VM == machine.Stopped:
		add("The cluster is switched off: `snowiz start %s` brings it up.", name)

	default:
		notes = nodeAdvice(rb, s.Nodes, apply)
	}
	switch running := strings.TrimPrefix(s.Version, "v"); {
	case facts.Upgrade != nil:
		add("An upgrade is unfinished: `snowiz upgrade %s --to %s` carries on with it.", name, facts.Upgrade.To)
	case s.release.UpgradingTo != "":
		add("The cluster is being upgraded: `snowiz upgrade %s --to %s` follows that.", name, s.release.UpgradingTo)
	case rb.Phase().Installed() && facts.Revert == nil && s.Version != cluster.Unknown && running != rb.PinnedVersion():
		add("The cluster was upgraded from %s without snowiz: `snowiz upgrade %s` records that.", rb.PinnedVersion(), name)
	}
	if s.release.Failure != "" {
		add("The cluster reports a failure, of which `oc adm upgrade` says more: %s", s.release.Failure)
	}
	if slices.ContainsFunc(s.Addons, func(a AddonStatus) bool { return !a.Healthy && a.Status != cluster.Unknown }) {
		add("An add-on is not healthy: %s puts back what is missing, or says what is wrong.", apply)
	}
	for _, saved := range facts.Snapshots {
		if !saved.Complete || saved.Restart {
			add("A snapshot is unfinished: `snowiz snapshot create %s %s` carries on with it.", saved.Name, name)
		}
	}
	if pending := pendingChanges(s.Nodes); pending != nil {
		add("These changes wait for a restart, by `snowiz stop %s` and `snowiz start %[1]s`: %s.", name, strings.Join(pending, "; "))
	}
	if s.DNS == dnsWrong {
		add("DNS records are missing or wrong: `snowiz dns %s` shows which.", name)
	}
	return notes
}

// nodeAdvice names each node that is not as it should be, in a cluster that should be running.
func nodeAdvice(rb *Runbook, statuses []NodeStatus, apply string) (notes []string) {
	for i, vm := range rb.vms.VMs {
		switch node, s := vm.Node(), statuses[i]; {
		case node.Departed:
			notes = append(notes, fmt.Sprintf("The node %s is still to be removed: %s carries on with that.", s.Name, apply))
		case !node.Phase().Installed():
			notes = append(notes, fmt.Sprintf("The node %s is still to be added: %s carries on with that.", s.Name, apply))
		case s.VM == machine.Stopped:
			notes = append(notes, fmt.Sprintf("The VM of %s is switched off: `snowiz start %s` starts it.", s.Name, rb.State.Name))
		case s.VM == machine.Missing: // the note on its VM says what to do
		case s.Status == notJoined:
			notes = append(notes, fmt.Sprintf("The cluster no longer has the node %s: restart its machine, and it registers again; or %s.", s.Name, node.ReinstallHint()))
		case !s.Ready() && s.Status != cluster.Unknown:
			notes = append(notes, fmt.Sprintf("The node %s is not Ready. If it has been off for long, `snowiz start %s` approves its certificate requests. Otherwise `snowiz ssh %[2]s --node %[1]s` opens a shell on it; as a last resort, %[3]s.",
				s.Name, rb.State.Name, node.ReinstallHint()))
		}
	}
	return notes
}
