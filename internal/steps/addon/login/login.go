// Package login gives an OpenShift cluster htpasswd logins, beside any identity
// provider that it has, and removes the installer's account once they work.
package login

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

func owner() addon.Owner {
	return addon.Owner{ID: stepid.Login, ConflictHint: "rename or delete it, or take login.users out of the answers"}
}

func known(c *cluster.Cluster) []state.User { return slices.Clone(c.State.View().Addons.Users) }

func isWanted(c *cluster.Cluster, name string) bool {
	return slices.ContainsFunc(c.Answers.Login.Users, func(u answers.User) bool { return u.Name == name })
}

// leavers returns the users that snowiz made, and that have left the answers.
func leavers(c *cluster.Cluster) []state.User {
	return slices.DeleteFunc(known(c), func(u state.User) bool { return isWanted(c, u.Name) })
}

func leavesNoAdmin(c *cluster.Cluster) bool {
	return c.State.View().Addons.KubeadminRemoved && !slices.ContainsFunc(c.Answers.Login.Users, func(u answers.User) bool { return u.Admin })
}

// Addon keeps the users of the answers.
func Addon(c *cluster.Cluster) addon.Addon {
	if len(c.Answers.Login.Users) == 0 && len(known(c)) == 0 {
		return addon.Addon{}
	}
	a := addon.Addon{
		Step:   addon.Step(c, stepid.Login, "Logins", reconcile),
		Status: func(ctx context.Context, client *kube.Client) (string, bool, error) { return status(ctx, c, client) },
	}
	for _, u := range leavers(c) {
		a.Removals = append(a.Removals, "the user "+u.Name)
	}
	if last := len(a.Removals) - 1; last >= 0 && leavesNoAdmin(c) {
		a.Removals[last] += " (no administrator with a password would be left)"
	}
	if working := slices.DeleteFunc(known(c), func(u state.User) bool { return u.Proven == "" }); len(working) > 0 {
		a.Summary = []cluster.Row{{Label: "Users", Value: describe(working)}}
	}
	return a
}

func describe(users []state.User) string {
	var names []string
	for _, u := range users {
		if names = append(names, u.Name); u.Admin {
			names[len(names)-1] += " (administrator)"
		}
	}
	return cluster.ShortList(names)
}

func reconcile(ctx context.Context, r *addon.Reconciler) (string, error) {
	c := r.Cluster
	var names []string
	for _, u := range c.Answers.Login.Users {
		names = append(names, u.Name)
	}
	if err := r.Connect("add the users " + cluster.ShortList(names)); err != nil {
		return "", err
	}
	live, err := readProvider(ctx, r.Client)
	if err != nil {
		return "", err
	}
	if err := live.refuseOthers(ctx, r); err != nil {
		return "", err
	}
	if err := enrol(r); err != nil {
		return "", err
	}
	users, err := withPasswords(r)
	if err != nil {
		return "", err
	}
	file, err := live.file().with(users, leavers(c))
	if err != nil {
		return "", err
	}
	for _, step := range []func() error{
		func() error { return live.keep(ctx, r, file) },
		func() error { return keepAdmins(ctx, r) },
		func() error { return r.Prune(ctx, owner()) },
		func() error { return removeLeavers(ctx, r) },
		func() error { return proveAll(ctx, r, users, file) },
		func() error { return r.WaitForOperators(ctx) },
		func() error { return dropUnusedPasswords(r) },
		func() error { return forgetLeavers(r) },
	} {
		if err := step(); err != nil {
			return "", err
		}
	}
	if len(users) == 0 {
		return "none", nil
	}
	return describe(known(c)), nil
}

// enrol saves the new users, before anything of theirs is made.
func enrol(r *addon.Reconciler) error {
	var added []state.User
	have := known(r.Cluster)
	for _, u := range r.Cluster.Answers.Login.Users {
		if !slices.ContainsFunc(have, func(k state.User) bool { return k.Name == u.Name }) {
			added = append(added, state.User{Name: u.Name, Admin: u.Admin})
		}
	}
	if added == nil {
		return nil
	}
	return r.Save("add the users "+describe(added), func(a *state.Addons) { a.Users = append(a.Users, added...) })
}

// removeLeavers deletes what their first login made. Their tokens end with the User.
func removeLeavers(ctx context.Context, r *addon.Reconciler) error {
	for _, u := range leavers(r.Cluster) {
		for _, o := range []struct{ plural, name string }{{"users", u.Name}, {"identities", identityOf(u.Name)}} {
			live, err := kube.Find[userObject](ctx, r.Client, kube.UserAPI(o.plural), "", o.name)
			if live != nil && live.otherIdentity() == "" {
				err = r.Delete(ctx, kube.UserAPI(o.plural), live.Metadata)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// forgetLeavers comes last, since the step exists only while it knows of a user.
func forgetLeavers(r *addon.Reconciler) error {
	c := r.Cluster
	gone := leavers(c)
	if len(gone) == 0 {
		return nil
	}
	if leavesNoAdmin(c) {
		r.Warn("give one of login.users admin: true to get one back", "no administrator with a password is left; the kubeconfig still works")
	}
	return r.Save("remove the users "+describe(gone), func(a *state.Addons) {
		a.Users = slices.DeleteFunc(a.Users, func(u state.User) bool { return !isWanted(c, u.Name) })
	})
}

func status(ctx context.Context, c *cluster.Cluster, client *kube.Client) (string, bool, error) {
	live, err := readProvider(ctx, client)
	if err != nil {
		return "", false, err
	}
	var missing []string
	for _, u := range c.Answers.Login.Users {
		if live.index < 0 || live.file().hash(u.Name) == "" ||
			!slices.ContainsFunc(known(c), func(k state.User) bool { return k.Name == u.Name && k.Proven != "" }) {
			missing = append(missing, u.Name)
		}
	}
	if missing != nil {
		return fmt.Sprintf("not set up: %s", strings.Join(missing, ", ")), false, nil
	}
	// A pass that only observes ends with what there is to do.
	if err := keepAdmins(ctx, &addon.Reconciler{Cluster: c, Client: client}); err != nil {
		if errors.As(err, new(addon.Pending)) {
			return "the administrators' group or its binding was changed", false, nil
		}
		return "", false, err
	}
	return describe(known(c)), true, nil
}
