package addon

import (
	"cmp"
	"context"
	"path"
	"slices"

	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// objectKey identifies an object. It has no API version, since all versions of
// a group serve the same objects.
type objectKey struct{ group, kind, namespace, name string }

func keyOf(entry state.Object) objectKey {
	return objectKey{path.Dir(entry.APIVersion), entry.Kind, cmp.Or(entry.Namespace, "default"), entry.Name}
}

func entryOf(o kube.Object) state.Object {
	return state.Object{APIVersion: o.APIVersion(), Kind: o.Kind(), Namespace: o.Namespace(), Name: o.Name()}
}

func indexOf(entries []state.Object, entry state.Object) int {
	return slices.IndexFunc(entries, func(e state.Object) bool { return keyOf(e) == keyOf(entry) })
}

// holdsData reports whether deleting an object of this kind may delete the user's data with it.
func holdsData(kind string) bool {
	return slices.Contains([]string{"Namespace", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition"}, kind)
}

// record marks the objects as wanted. An applying pass also saves them in the
// inventory, before any of them is written.
func (r *Reconciler) record(owner Owner, compared []kube.Comparison, retain bool) error {
	if r.wanted == nil {
		r.wanted = map[objectKey]bool{}
	}
	for _, c := range compared {
		r.wanted[keyOf(entryOf(c.Object))] = true
	}
	if !r.applying {
		return nil
	}
	return r.updateInventory(owner, func(entries []state.Object) []state.Object {
		for _, c := range compared {
			entry := entryOf(c.Object)
			i := indexOf(entries, entry)
			// An owner that overwrites has made an object only if it was missing when first applied.
			made := !owner.Overwrites || c.Difference == kube.Missing || i >= 0 && !entries[i].Retain && c.Difference != kube.Foreign
			entry.Retain = retain || holdsData(entry.Kind) || !made || owner.Retains != nil && owner.Retains(c.Object)
			entry.Digests = slices.Compact([]string{c.Digest, cmp.Or(c.LiveDigest, c.Digest)})
			if i < 0 {
				entries = append(entries, entry)
			} else {
				entries[i] = entry
			}
		}
		return entries
	})
}

func (r *Reconciler) updateInventory(owner Owner, change func([]state.Object) []state.Object) error {
	return r.Cluster.State.Update(func(f *state.Facts) {
		if f.Objects == nil {
			f.Objects = state.Inventory{}
		}
		if f.Objects[owner.ID] = change(f.Objects[owner.ID]); len(f.Objects[owner.ID]) == 0 {
			delete(f.Objects, owner.ID)
		}
	})
}

// Prune deletes the owner's objects that this pass has not applied, the newest
// first, so call it last. It leaves what is retained, what another add-on also
// applies, and what no longer carries the digest that snowiz gave it. It logs
// nothing: call it inside Change to say what is being removed.
//
// The first release kept no inventory. Unrecorded names what it made for this
// add-on; such an object is deleted if snowiz has applied it from any manifest.
func (r *Reconciler) Prune(ctx context.Context, owner Owner, unrecorded ...kube.Object) error {
	inventory := r.Cluster.State.View().Objects
	var entries []state.Object
	for _, o := range unrecorded {
		if indexOf(inventory[owner.ID], entryOf(o)) < 0 {
			entries = append(entries, entryOf(o))
		}
	}
	for _, entry := range slices.Backward(append(entries, inventory[owner.ID]...)) {
		if r.wanted[keyOf(entry)] || entry.Retain || holdsData(entry.Kind) {
			continue
		}
		if !listedByOthers(inventory, owner, entry) {
			if err := r.deleteIfOwned(ctx, entry); err != nil {
				return err
			}
		}
		if err := r.dropFromInventory(owner, entry); err != nil {
			return err
		}
	}
	return nil
}

// Prunable returns the objects that Prune would delete if only the wanted ones were
// applied, for Addon.Removals. It reads only the inventory.
func Prunable(c *cluster.Cluster, owner Owner, wanted ...kube.Object) (objects []kube.Object) {
	inventory := c.State.View().Objects
	keep := map[objectKey]bool{}
	for _, o := range wanted {
		keep[keyOf(entryOf(o))] = true
	}
	for _, entry := range inventory[owner.ID] {
		if !keep[keyOf(entry)] && !entry.Retain && !holdsData(entry.Kind) && !listedByOthers(inventory, owner, entry) {
			objects = append(objects, kube.NewObject(entry.APIVersion, entry.Kind, entry.Namespace, entry.Name))
		}
	}
	return objects
}

// Lists reports whether an object is in the owner's inventory.
func Lists(c *cluster.Cluster, owner Owner, o kube.Object) bool {
	return indexOf(c.State.View().Objects[owner.ID], entryOf(o)) >= 0
}

// Release takes the retained objects that this pass has not applied out of the
// inventory, and returns them. They stay in the cluster, as the user's.
func (r *Reconciler) Release(owner Owner) (released []kube.Object, err error) {
	for _, entry := range r.Cluster.State.View().Objects[owner.ID] {
		if r.wanted[keyOf(entry)] || !entry.Retain {
			continue
		}
		o := kube.NewObject(entry.APIVersion, entry.Kind, entry.Namespace, entry.Name)
		if err := r.Change("leave "+o.String()+" in place", func() error { return r.dropFromInventory(owner, entry) }); err != nil {
			return nil, err
		}
		released = append(released, o)
	}
	return released, nil
}

func listedByOthers(inventory state.Inventory, owner Owner, entry state.Object) bool {
	for id, entries := range inventory {
		if id != owner.ID && indexOf(entries, entry) >= 0 {
			return true
		}
	}
	return false
}

// deleteIfOwned reads the object just before it deletes it, and the delete holds only for that UID.
func (r *Reconciler) deleteIfOwned(ctx context.Context, entry state.Object) error {
	o := kube.NewObject(entry.APIVersion, entry.Kind, entry.Namespace, entry.Name)
	live, resource, err := kube.Lookup[struct{ Metadata kube.Meta }](ctx, r.Client, o)
	if live == nil {
		return err
	}
	switch digest := live.Metadata.AppliedDigest(); {
	case digest == "": // the user has put an object of their own in its place
		return nil
	case len(entry.Digests) > 0 && !slices.Contains(entry.Digests, digest):
		r.Warn("delete it yourself if it is no longer needed", "the %s is left in place, since it was last applied from another manifest", o)
		return nil
	case !r.applying:
		return Pending("remove " + o.String())
	}
	return r.Client.Delete(ctx, resource, live.Metadata)
}

func (r *Reconciler) dropFromInventory(owner Owner, entry state.Object) error {
	if !r.applying {
		return nil
	}
	return r.updateInventory(owner, func(entries []state.Object) []state.Object {
		return slices.DeleteFunc(entries, func(e state.Object) bool { return keyOf(e) == keyOf(entry) })
	})
}

// ForgetMissing takes objects that could not be made out of the owner's list, so that nobody is asked about removing them.
func (r *Reconciler) ForgetMissing(ctx context.Context, owner Owner, objects []kube.Object) error {
	missing := map[objectKey]bool{}
	for _, o := range objects {
		compared, err := r.Client.Compare(ctx, o)
		missing[keyOf(entryOf(o))] = err == nil && compared.Difference == kube.Missing
	}
	return r.updateInventory(owner, func(entries []state.Object) []state.Object {
		return slices.DeleteFunc(entries, func(entry state.Object) bool { return missing[keyOf(entry)] })
	})
}
