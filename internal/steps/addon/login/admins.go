package login

import (
	"context"
	_ "embed"
	"slices"

	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
)

const (
	// adminGroup is also the group that Argo CD takes for its administrators.
	adminGroup = "cluster-admins"
	// ownGroup stands in if the user has a group of that name, whose members must not become administrators unasked.
	ownGroup = "snowiz-admins"
)

var (
	//go:embed group.yaml
	groupYAML addon.Template
	//go:embed binding.yaml
	bindingYAML addon.Template
)

type group struct {
	Metadata kube.Meta
	Users    []string
}

// keepAdmins keeps the administrators in a group that is bound to cluster-admin. Members that
// were added by hand stay. Without any member, the group and its binding are left to Prune.
func keepAdmins(ctx context.Context, r *addon.Reconciler) error {
	name, members, err := findGroup(ctx, r)
	if err != nil {
		return err
	}
	ours := known(r.Cluster)
	members = slices.DeleteFunc(members, func(member string) bool {
		return slices.ContainsFunc(ours, func(u state.User) bool { return u.Name == member })
	})
	for _, u := range r.Cluster.Answers.Login.Users {
		if u.Admin {
			members = append(members, u.Name)
		}
	}
	if len(members) == 0 {
		return nil
	}
	values := struct {
		Name    string
		Members []string
	}{name, slices.Sorted(slices.Values(members))}
	if err := r.Apply(ctx, owner(), groupYAML.With(values)); err != nil {
		return err
	}
	return r.Apply(ctx, owner(), bindingYAML.With(values))
}

// findGroup returns the name of the group that snowiz has or will make, and its members.
func findGroup(ctx context.Context, r *addon.Reconciler) (name string, members []string, err error) {
	listed := func(name string) bool {
		return addon.Lists(r.Cluster, owner(), kube.NewObject("user.openshift.io/v1", "Group", "", name))
	}
	if name = adminGroup; listed(ownGroup) {
		name = ownGroup
	}
	live, err := kube.Find[group](ctx, r.Client, kube.UserAPI("groups"), "", name)
	switch {
	case live == nil:
		return name, nil, err
	case !listed(name) || live.Metadata.AppliedDigest() == "":
		return ownGroup, nil, nil
	}
	return name, live.Users, nil
}
