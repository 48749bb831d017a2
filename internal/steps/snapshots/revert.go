package snapshots

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Revert is a return to one snapshot, worked out before any of it is done.
type Revert struct {
	Set
	snapshot state.Snapshot
	records  state.Records
	then     state.Facts
	// RollsBack are the VMs that have the snapshot. Any other is a worker's, and is removed afterwards.
	RollsBack []*machine.VM
	gone      []string // the workers of the snapshot that cannot go back to it
	// Effects say what is lost.
	Effects []string
}

// PlanRevert returns every reason why the cluster cannot go back to a snapshot as a whole.
func (s Set) PlanRevert(ctx context.Context, snapshot state.Snapshot) (rv Revert, err error) {
	rv = Revert{Set: s, snapshot: snapshot, gone: slices.Clone(snapshot.Nodes)}
	c := s.Cluster
	if !snapshot.Complete {
		return rv, engine.Refused("the snapshot %s is unfinished", snapshot.Name).
			WithHint("`snowiz snapshot create %s %s` takes it anew, and `snowiz snapshot delete %[1]s %[2]s` removes it", snapshot.Name, c.State.Name)
	}
	if err := rv.readRecords(); err != nil {
		return rv, err
	}
	all, err := s.read(ctx, true)
	if err != nil {
		return rv, err
	}
	rv.Effects = []string{fmt.Sprintf("lose all that has happened on the cluster's disks since %s, volumes included", cluster.LocalTime(snapshot.Time))}
	now := c.PinnedVersion()
	if upgrade := c.State.View().Upgrade; upgrade != nil {
		now = upgrade.To
	}
	if now != snapshot.Version {
		rv.Effects = append(rv.Effects, fmt.Sprintf("go back from version %s to %s", now, snapshot.Version))
	}
	var reasons []error
	for _, on := range all {
		reasons = append(reasons, on.RefuseChange(ctx, on.vm), rv.add(ctx, on))
	}
	for _, name := range rv.gone {
		if !slices.ContainsFunc(all, func(on onVM) bool { return on.Node().Name == name }) {
			rv.Effects = append(rv.Effects, "go on without the node "+name+", whose VM is gone")
		}
	}
	rv.Effects = append(rv.Effects, "put back the users, passwords and certificates of that time, and the saved answers for them")
	return rv, distinct(reasons)
}

func (rv *Revert) readRecords() error {
	c, file := rv.Cluster, state.SnapshotFile(rv.snapshot.Name)
	data, err := c.State.ReadFile(file)
	if err == nil && cluster.Whole(c.State.View().Digests, file, data) && json.Unmarshal(data, &rv.records) == nil {
		rv.then, err = state.Decode(file, rv.records[state.FactsFile])
		return err
	}
	return engine.Refused("%s is missing or damaged, and holds the credentials of that snapshot", c.State.Path(file)).WithHint("bring it back with `%s`", c.RestoreCommand())
}

// add decides what becomes of one VM.
func (rv *Revert) add(ctx context.Context, on onVM) error {
	name, node := rv.snapshot.Name, on.Node()
	found := on.Own(on.list, name)
	switch {
	case found != nil && !found.Unfinished:
	case node.IsWorker():
		why := "is not in the snapshot"
		if slices.Contains(rv.snapshot.Nodes, node.Name) {
			why = "no longer has the snapshot"
		}
		rv.Effects = append(rv.Effects, fmt.Sprintf("delete the node %s and its %s, which %s", node.Name, on.vm, why))
		return on.RefuseLoss(ctx)
	default:
		return engine.Refused("%s no longer has the snapshot %s, and a control plane is never reverted without the others", on.vm, name).
			WithHint("choose another from `snowiz snapshot list %s`", rv.Cluster.State.Name)
	}
	rv.RollsBack, rv.gone = append(rv.RollsBack, on.VM), slices.DeleteFunc(rv.gone, func(other string) bool { return other == node.Name })
	_, theirs, err := on.AddedSince(ctx, on.vm, name)
	if len(theirs) > 0 {
		rv.Effects = append(rv.Effects, fmt.Sprintf("detach from %s, and keep, what you have added since: %s", on.vm, strings.Join(theirs, ", ")))
	}
	if newer := rv.newerThan(on, *found); err == nil && newer != nil {
		var storage string
		if storage, err = on.OnlyNewest(ctx, on.vm); storage != "" {
			return engine.Refused("the storage %s goes back only to the newest snapshot, and these are newer than %s: %s", storage, name, strings.Join(newer, ", ")).
				WithHint("delete those first: snowiz's with `snowiz snapshot delete %s %s`, and your own in Proxmox", newer[len(newer)-1], rv.Cluster.State.Name)
		}
	}
	return err
}

// newerThan names the VM's later snapshots. Proxmox's times are whole seconds, so snowiz's own go by their order in the facts.
func (rv *Revert) newerThan(on onVM, found proxmox.Snapshot) (names []string) {
	order := Names(rv.Cluster.State.View())
	for _, other := range on.list {
		if other.Time.After(found.Time) || on.IsOurs(other) && slices.Index(order, other.Name) > slices.Index(order, found.Name) {
			names = append(names, other.Name)
		}
	}
	return names
}

// PowerOffStep returns the step that stops a VM at once. What it holds is about to be lost anyway.
func PowerOffStep(vm *machine.VM) engine.Step {
	return vm.Node().Step(once(stepid.PowerOff, "Power off", "power off the VM", "off", func(ctx context.Context, _ *engine.Reporter) error { return vm.SwitchOff(ctx) }))
}

// RollbackStep returns the step that rolls one VM back. A revert that is resumed rolls
// all back again, since someone may have started one meanwhile.
func (rv Revert) RollbackStep(vm *machine.VM) engine.Step {
	name := rv.snapshot.Name
	return vm.Node().Step(once(stepid.Rollback, "Roll back", "roll back to "+name, name, func(ctx context.Context, r *engine.Reporter) error {
		return machine.Snapshots{VM: vm}.RollBack(ctx, r, name)
	}))
}
