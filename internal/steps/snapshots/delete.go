package snapshots

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// RefuseDelete returns every reason why the VMs' snapshots cannot be changed now, or nil.
func (s Set) RefuseDelete(ctx context.Context) error {
	all, err := s.read(ctx, true)
	if errors.Is(err, proxmox.ErrNoVM) {
		err = nil // its snapshots went with it
	}
	reasons := []error{err}
	for _, on := range all {
		reasons = append(reasons, on.RefuseChange(ctx, on.vm))
	}
	return distinct(reasons)
}

// DeleteStep returns the step that deletes snowiz's snapshots of these names from every VM, and then their records.
func (s Set) DeleteStep(names ...string) engine.Step {
	left := func() []string {
		facts := s.Cluster.State.View()
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return facts.Snapshot(name) == nil })
	}
	apply := func(ctx context.Context, r *engine.Reporter) error {
		for _, name := range left() {
			if err := s.delete(ctx, r, name); err != nil {
				return err
			}
		}
		return nil
	}
	return engine.Step{
		ID: stepid.SnapshotDelete, Title: "Snapshots", Uses: []string{"proxmox"}, Apply: apply, Undo: apply,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			if len(left()) == 0 {
				return engine.Done("deleted"), nil
			}
			if err := s.RefuseDelete(ctx); err != nil {
				return cluster.AsConflict(err)
			}
			return engine.Todo("delete the snapshot %s", strings.Join(left(), ", ")), nil
		},
		Owns: func(ctx context.Context) ([]string, error) {
			if len(left()) == 0 {
				return nil, nil
			}
			return []string{"delete snowiz's snapshots: " + strings.Join(left(), ", ")}, s.RefuseDelete(ctx)
		},
	}
}

func (s Set) delete(ctx context.Context, r *engine.Reporter, name string) error {
	if err := s.update(name, func(saved *state.Snapshot) { saved.Complete, saved.Restart = false, false }); err != nil {
		return err
	}
	for _, vm := range s.VMs {
		if err := (machine.Snapshots{VM: vm}).Delete(ctx, r, name); err != nil {
			return err
		}
	}
	if err := s.Cluster.State.Remove(state.SnapshotFile(name)); err != nil {
		return err
	}
	return s.Cluster.State.Update(func(f *state.Facts) {
		f.Snapshots = slices.DeleteFunc(f.Snapshots, func(saved state.Snapshot) bool { return saved.Name == name })
	})
}

// Names returns those of snowiz's own snapshots.
func Names(facts state.Facts) (names []string) {
	for _, saved := range facts.Snapshots {
		names = append(names, saved.Name)
	}
	return names
}

// LostInRebuild says what a rebuild does to the snapshots, for its question.
func (s Set) LostInRebuild(ctx context.Context) (effects []string) {
	if own := Names(s.Cluster.State.View()); own != nil {
		effects = append(effects, "delete the snapshots of the old cluster, which are lost: "+strings.Join(own, ", "))
	}
	entries, _ := s.List(ctx) // the rebuild's own checks say what keeps the VMs from being read
	for _, entry := range entries {
		if entry.Status == Foreign {
			effects = append(effects, "leave your own snapshot "+entry.Name+" in Proxmox; the credentials that it needs are lost, unless a backup has them")
		}
	}
	return effects
}
