package snapshots

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// RefuseCreate returns every reason why a snapshot of this name cannot be taken, or nil. Running is whether any VM is on.
func (s Set) RefuseCreate(ctx context.Context, name string) (running bool, err error) {
	all, err := s.read(ctx, true)
	if err != nil {
		return false, err
	}
	facts := s.Cluster.State.Facts()
	for _, other := range facts.Snapshots {
		if other.Name != name && strings.EqualFold(other.Name, name) { // their files would be one on macOS
			return false, engine.Refused("there is a snapshot named %s already", other.Name).WithHint("choose another name")
		}
	}
	var reasons []error
	for _, on := range all {
		running = running || on.vm.Running
		if slices.ContainsFunc(on.list, func(each proxmox.Snapshot) bool {
			return each.Name == name && (!on.IsOurs(each) || facts.Snapshot(name) == nil)
		}) {
			reasons = append(reasons, engine.Refused("%s has a snapshot named %s, of which snowiz has no records", on.vm, name).WithHint("choose another name"))
		}
		_, notOurs := on.RequireBuild(on.vm, nil)
		reasons = append(reasons, notOurs, on.RefuseChange(ctx, on.vm), on.RefuseStorage(ctx, on.vm))
	}
	for _, vm := range s.VMs {
		if !slices.ContainsFunc(all, func(on onVM) bool { return on.VM == vm }) {
			reasons = append(reasons, engine.Refused("%s is gone", vm).WithHint("restore it in Proxmox, or take that node out of nodes and apply the answers"))
		}
	}
	return running, distinct(reasons)
}

// distinct joins errors, each text once.
func distinct(errs []error) error {
	var kept []error
	for _, err := range errs {
		if err != nil && !slices.ContainsFunc(kept, func(other error) bool { return other.Error() == err.Error() }) {
			kept = append(kept, err)
		}
	}
	return errors.Join(kept...)
}

// Begin saves the intent to take a snapshot. An attempt that was cut short may have stopped the cluster, so its Restart stays.
func (s Set) Begin(name, version string, running bool) error {
	return s.Cluster.State.Update(func(f *state.Facts) {
		snapshot := state.Snapshot{Name: name, Time: time.Now(), Version: version, Restart: running}
		for _, vm := range s.VMs {
			snapshot.Nodes = append(snapshot.Nodes, vm.Node().Name)
		}
		if earlier := f.Snapshot(name); earlier != nil {
			snapshot.Restart = running || earlier.Restart
		}
		f.Snapshots = append(slices.DeleteFunc(f.Snapshots, func(other state.Snapshot) bool { return other.Name == name }), snapshot)
	})
}

// TakeStep returns the step that takes one VM's snapshot.
func TakeStep(vm *machine.VM, name string) engine.Step {
	return vm.Node().Step(once(stepid.Snapshot, "Snapshot", "take the snapshot "+name, name, func(ctx context.Context, _ *engine.Reporter) error {
		return machine.Snapshots{VM: vm}.Take(ctx, name)
	}))
}

// SaveRecordsStep returns the step that keeps snowiz's records, and with that completes the snapshot.
func (s Set) SaveRecordsStep(name string) engine.Step {
	return once(stepid.SnapshotRecords, "Records", "keep the answers and credentials as they are now", "kept", func(context.Context, *engine.Reporter) error {
		records, err := s.Cluster.State.Records()
		if err != nil {
			return err
		}
		data, _ := json.Marshal(records)
		if err := s.Cluster.State.WriteFile(state.SnapshotFile(name), data); err != nil {
			return err
		}
		return s.update(name, func(saved *state.Snapshot) { saved.Complete, saved.Time = true, time.Now() })
	})
}

// RestartedStep returns the step that notes that the cluster runs again.
func (s Set) RestartedStep(name string) engine.Step {
	return once(stepid.Finish, "Finish", "note that the cluster runs again", "noted", func(context.Context, *engine.Reporter) error {
		return s.update(name, func(saved *state.Snapshot) { saved.Restart = false })
	})
}
