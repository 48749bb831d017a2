package addon

import (
	"context"

	"golang.org/x/sync/errgroup"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// parallelReads is how many objects are compared at once.
const parallelReads = 6

// Owner is an add-on, as the owner of whole objects.
type Owner struct {
	// ID is the add-on's step ID, under which its objects are in the inventory.
	ID string
	// ConflictHint says what to do about an object of the same name that snowiz did not make.
	ConflictHint string
	// Overwrites is for the user's own manifests, which are applied over such an
	// object. It stays the user's: Prune never deletes it.
	Overwrites bool
	// Retains, if set, picks further objects that Prune never deletes.
	Retains func(kube.Object) bool
}

// Apply keeps a whole object as the manifest has it. Prune deletes the object
// once it is no longer applied, unless its kind holds data.
func (r *Reconciler) Apply(ctx context.Context, owner Owner, m Manifest) error {
	return r.apply(ctx, owner, m, false)
}

// ApplyRetained is Apply for an object that Prune must never delete.
func (r *Reconciler) ApplyRetained(ctx context.Context, owner Owner, m Manifest) error {
	return r.apply(ctx, owner, m, true)
}

func (r *Reconciler) apply(ctx context.Context, owner Owner, m Manifest, retain bool) error {
	o, err := m.Object()
	if err != nil {
		return err
	}
	compared, err := r.compare(ctx, owner, []kube.Object{o}, retain)
	if err != nil || compared[0].Difference == kube.Same {
		return err
	}
	return r.Change("apply "+o.String(), func() error { return r.Client.Apply(ctx, o) })
}

// Compare is the first half of Apply, for an add-on that decides by itself which
// differences to write. An applying pass also saves the objects in the inventory.
func (r *Reconciler) Compare(ctx context.Context, owner Owner, objects []kube.Object) ([]kube.Comparison, error) {
	return r.compare(ctx, owner, objects, false)
}

func (r *Reconciler) compare(ctx context.Context, owner Owner, objects []kube.Object, retain bool) ([]kube.Comparison, error) {
	compared := make([]kube.Comparison, len(objects))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for i, o := range objects {
		reads.Go(func() (err error) {
			compared[i], err = r.Client.Compare(ctx, o)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for _, c := range compared {
		if c.Difference == kube.Foreign && !owner.Overwrites {
			return nil, engine.Refused("the cluster has a %s that snowiz did not make", c.Object).WithHint("%s", owner.ConflictHint)
		}
	}
	return compared, r.record(owner, compared, retain)
}

// ApplyFields keeps a few fields of an object that may be the user's, and reports
// whether it had to write. The object does not enter the inventory.
func (r *Reconciler) ApplyFields(ctx context.Context, what string, m Manifest) (changed bool, err error) {
	fields, err := m.Object()
	if err != nil {
		return false, err
	}
	return r.applyFields(ctx, what, fields)
}

func (r *Reconciler) applyFields(ctx context.Context, what string, fields kube.Object) (changed bool, err error) {
	if present, err := r.Client.HasFields(ctx, fields); present || err != nil {
		return false, err
	}
	return true, r.Change(what, func() error { return r.Client.ApplyFields(ctx, fields) })
}

// Create applies an object that the caller has found missing, and answers for by itself. It does not enter the inventory.
func (r *Reconciler) Create(ctx context.Context, m Manifest) error {
	o, err := m.Object()
	if err != nil {
		return err
	}
	return r.Change("create "+o.String(), func() error { return r.Client.Apply(ctx, o) })
}

// EnsureNamespace creates a namespace if it does not exist. It is never deleted.
func (r *Reconciler) EnsureNamespace(ctx context.Context, name string) error {
	_, err := r.applyFields(ctx, "create the namespace "+name, kube.NewObject("v1", "Namespace", "", name))
	return err
}
