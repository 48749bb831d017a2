package steps

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Teardown is all that a destroy would do, worked out before it does any of it.
type Teardown struct {
	// NewerInstall says that the backup has a later install of this name, which the destroy leaves alone. It is usually empty.
	NewerInstall string
	// Effects are what its question lists. They are nil if nothing is left to remove.
	Effects []string

	folder  *state.Cluster
	removed []engine.Removal
	skipped []engine.Removal // only those that have, or may have, something left
	named   []string         // what --skip was given
}

// newTeardown splits a plan into the steps that are selected and those that --skip named.
func newTeardown(folder *state.Cluster, plan []engine.Removal, selected engine.Selection, skip []string) Teardown {
	t := Teardown{folder: folder, named: skip}
	for _, r := range plan {
		switch {
		case selected[r.ID]:
			t.removed = append(t.removed, r)
		case len(r.Owned) > 0 || r.Err != nil:
			t.skipped = append(t.skipped, r)
		}
	}
	return t
}

// steps returns the steps to undo, in the order of an install.
func (t Teardown) steps() []engine.Step {
	var list []engine.Step
	for _, r := range slices.Backward(t.removed) {
		list = append(list, r.Step)
	}
	return list
}

// refusal returns every reason why the destroy must not begin, or nil.
func (t Teardown) refusal() error {
	var reasons []error
	var stuck []string
	liftable := false
	for _, r := range t.removed {
		if r.Err == nil {
			continue
		}
		stuck, liftable = append(stuck, r.ID), liftable || userCanLift(r.ID, r.Err)
		each := []error{r.Err}
		if joined, ok := r.Err.(interface{ Unwrap() []error }); ok && r.Err.Error() == errors.Join(joined.Unwrap()...).Error() {
			each = joined.Unwrap()
		}
		for _, err := range each {
			reasons = append(reasons, errors.New(withFix(r.ID+": "+err.Error(), engine.HintOf(err))))
		}
	}
	if reasons == nil {
		return nil
	}
	hint := "run `snowiz destroy " + t.folder.Name + "` again once that is put right"
	if !liftable {
		hint = skipHint(t.folder.Name, t.named, stuck...)
	}
	return engine.Refused("%s", errors.Join(reasons...)).WithHint("nothing was changed; %s", hint)
}

// userCanLift reports whether a step is stuck on a refusal about the VM, such as its protection.
// Skipping the VM is then no way out: it would only take the names from a cluster that runs.
func userCanLift(step string, err error) bool {
	return engine.BaseID(step) == stepid.VM && cluster.IsRefusal(err) && !proxmox.HasStatus(err, http.StatusUnauthorized) && !errors.Is(err, proxmox.ErrNodeDown)
}

// machineStays says what a destroy without the machine does to the cluster.
const machineStays = "the machine and the credentials stay, and a cluster that still runs there loses the DNS records and the merged context that snowiz made"

// skipHint says how to destroy a cluster without the stuck steps, beside those already skipped.
func skipHint(name string, skipped []string, stuck ...string) string {
	command := fmt.Sprintf("`snowiz destroy %s --skip %s`", name, strings.Join(slices.Concat(skipped, stuck), ","))
	if slices.ContainsFunc(stuck, func(id string) bool { return engine.BaseID(id) == stepid.VM || engine.BaseID(id) == stepid.Host }) {
		return "try again when snowiz can reach the machine; only if it never will, " + command + " removes the rest: " + machineStays
	}
	return "to remove the rest and leave that part to you, run " + command
}

// actions lists what the destroy would do.
func (t Teardown) actions() []string {
	var lines []string
	for _, r := range t.removed {
		lines = append(lines, r.Owned...)
	}
	if !t.KeepsCluster() && len(t.folder.Credentials()) > 0 {
		lines = append(lines, "delete the cluster's credentials from this workstation")
	}
	return lines
}

// Left lists what the skipped steps leave to be done by hand.
func (t Teardown) Left() []string {
	var lines []string
	for _, r := range t.skipped {
		switch {
		case len(r.Owned) > 0:
			lines = append(lines, r.Owned...)
		case r.ID == stepid.VM:
			lines = append(lines, fmt.Sprintf("remove the cluster from VM %d, if it is still there (%v)", t.folder.View().VM.ID, r.Err))
		default:
			lines = append(lines, fmt.Sprintf("undo the step %s, whose work could not be listed (%v)", r.ID, r.Err))
		}
	}
	return lines
}

func (t Teardown) leaves(ids ...string) bool {
	return slices.ContainsFunc(t.skipped, func(r engine.Removal) bool { return slices.Contains(ids, engine.BaseID(r.ID)) })
}

// KeepsCluster reports whether a machine is skipped, so that the cluster may go on running.
func (t Teardown) KeepsCluster() bool { return t.leaves(stepid.VM, stepid.Host) }

// begin records the intent. On a full disk it fails, before anything is removed.
func (t Teardown) begin() error {
	if err := t.folder.Commit(); err != nil {
		return err
	}
	return t.folder.Update(func(f *state.Facts) { f.Destroying = f.Destroyed.IsZero() })
}

// finish forgets the cluster and deletes its credentials, unless it may still run.
// What was skipped stays on record, so that a later destroy can remove it.
func (t Teardown) finish() error {
	if t.KeepsCluster() {
		return nil
	}
	err := t.folder.Update(func(f *state.Facts) {
		kept := state.Facts{Demo: f.Demo, Domain: f.Domain, Keys: f.Keys, Volumes: f.Volumes, Destroyed: f.Destroyed}
		if kept.Destroyed.IsZero() {
			kept.Destroyed = time.Now()
		}
		if !f.DNS.IsZero() { // the records carry the install's ID
			kept.DNS, kept.InstallID = f.DNS, f.InstallID
		}
		if t.leaves(stepid.Context) {
			kept.Merged = f.Merged
		}
		*f = kept
	})
	if err != nil {
		return err
	}
	return t.folder.RemoveCredentials()
}
