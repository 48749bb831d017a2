// Package snapshots treats the snapshots of all a cluster's VMs as one, and keeps
// snowiz's own records beside each.
package snapshots

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// Set is a cluster's snapshots.
type Set struct {
	Cluster *cluster.Cluster
	// VMs are those that hold the cluster now.
	VMs []*machine.VM
}

var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{1,39}$`)

// CheckName refuses a name that Proxmox would.
func CheckName(name string) error {
	if !validName.MatchString(name) || name == "current" || strings.EqualFold(name, "pending") {
		return engine.Invalid("Proxmox does not take %q as the name of a snapshot", name).
			WithHint("use 2 to 40 letters, digits, - and _, starting with a letter, such as before-upgrade; current and pending are reserved")
	}
	return nil
}

// Entry is one line of the list. The JSON names are a public contract.
type Entry struct {
	Name    string    `json:"name"`
	Time    time.Time `json:"time"`
	Version string    `json:"version"` // empty unless snowiz took it
	Status  string    `json:"status"`
	Nodes   []string  `json:"nodes"` // whose VMs have it
}

// The statuses of an Entry.
const (
	Complete   = "complete"
	Unfinished = "unfinished"
	Broken     = "broken"  // it is gone from a control plane
	Partial    = "partial" // it is gone from a worker, which a revert would lose
	Foreign    = "not made by snowiz"
)

// onVM is one VM with its snapshots.
type onVM struct {
	machine.Snapshots
	vm   proxmox.VM
	list []proxmox.Snapshot
}

// read asks for all VMs at once. A worker's VM that is gone is left out.
func (s Set) read(ctx context.Context, beforeChange bool) ([]onVM, error) {
	all, errs := make([]onVM, len(s.VMs)), make([]error, len(s.VMs))
	var wg sync.WaitGroup
	for i, vm := range s.VMs {
		wg.Go(func() {
			all[i].Snapshots = machine.Snapshots{VM: vm}
			if all[i].vm, all[i].list, errs[i] = all[i].List(ctx, beforeChange); vm.Node().IsWorker() && errors.Is(errs[i], proxmox.ErrNoVM) {
				all[i].vm, errs[i] = proxmox.VM{}, nil
			}
		})
	}
	wg.Wait()
	return slices.DeleteFunc(all, func(on onVM) bool { return on.vm.ID == 0 }), cmp.Or(errs...)
}

// List returns every snapshot that one of the VMs has or that snowiz has a record of, the oldest first.
func (s Set) List(ctx context.Context) ([]Entry, error) {
	all, err := s.read(ctx, false)
	if err != nil {
		return nil, err
	}
	facts, entries := s.Cluster.State.View(), []Entry{}
	for _, saved := range facts.Snapshots {
		entry := Entry{Name: saved.Name, Time: saved.Time, Version: saved.Version, Status: Complete, Nodes: []string{}}
		for _, on := range all {
			if found := on.Own(on.list, saved.Name); found != nil && !found.Unfinished {
				entry.Nodes = append(entry.Nodes, on.Node().Name)
			} else if !on.Node().IsWorker() {
				entry.Status = Broken
			}
		}
		if entry.Status == Complete && slices.ContainsFunc(saved.Nodes, func(node string) bool { return !slices.Contains(entry.Nodes, node) }) {
			entry.Status = Partial
		}
		if !saved.Complete {
			entry.Status = Unfinished
		}
		entries = append(entries, entry)
	}
	for _, on := range all {
		for _, found := range on.list {
			switch i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == found.Name && e.Status == Foreign }); {
			case on.IsOurs(found) && facts.Snapshot(found.Name) != nil:
			case i >= 0:
				entries[i].Nodes = append(entries[i].Nodes, on.Node().Name)
			default:
				entries = append(entries, Entry{Name: found.Name, Time: found.Time, Status: Foreign, Nodes: []string{on.Node().Name}})
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Truncate(time.Second).Compare(b.Time.Truncate(time.Second)) })
	return entries, nil
}

// Find returns the record of a snapshot that snowiz took, or says why there is none.
func (s Set) Find(ctx context.Context, name string) (state.Snapshot, error) {
	facts := s.Cluster.State.Facts()
	if saved := facts.Snapshot(name); saved != nil {
		return *saved, nil
	}
	entries, err := s.List(ctx)
	switch {
	case err != nil:
		return state.Snapshot{}, err
	case slices.ContainsFunc(entries, func(e Entry) bool { return e.Name == name }):
		return state.Snapshot{}, engine.Refused("snowiz has no records of the snapshot %s, and so leaves it alone", name).
			WithHint("use Proxmox for it, and never roll back one control plane of three alone")
	}
	return state.Snapshot{}, engine.Invalid("%s has no snapshot %q", s.Cluster.State.Name, name).WithHint("`snowiz snapshot list %s` shows those that it has", s.Cluster.State.Name)
}

// once makes a step of work that cannot be observed, and is safe to repeat.
func once(id, title, todo, done string, work func(context.Context, *engine.Reporter) error) engine.Step {
	found := engine.Todo("%s", todo)
	return engine.Step{
		ID: id, Title: title,
		Observe: func(context.Context) (engine.Finding, error) { return found, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			err := work(ctx, r)
			if err == nil {
				found = engine.Done("%s", done)
			}
			return err
		},
	}
}

// update changes the record of a snapshot.
func (s Set) update(name string, change func(*state.Snapshot)) error {
	return s.Cluster.State.Update(func(f *state.Facts) {
		if saved := f.Snapshot(name); saved != nil {
			change(saved)
		}
	})
}
