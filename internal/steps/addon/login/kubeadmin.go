package login

import (
	"context"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// KubeadminAddon deletes the installer's account, which cannot be undone. Just before, an administrator
// logs in with the saved password, and backUp copies that password.
func KubeadminAddon(c *cluster.Cluster, backUp func(context.Context) error) addon.Addon {
	if !c.Answers.Login.RemoveKubeadmin {
		return addon.Addon{}
	}
	return addon.Addon{Step: addon.Step(c, stepid.Kubeadmin, "kubeadmin", func(ctx context.Context, r *addon.Reconciler) (string, error) {
		const what = "remove kubeadmin, once an administrator has logged in and is in the backup"
		if err := r.Connect(what); err != nil {
			return "", err
		}
		account, err := kube.Find[struct{ Metadata kube.Meta }](ctx, r.Client, kube.Core("secrets"), kube.System, "kubeadmin")
		if account != nil {
			err = r.Change(what, func() error { return secureAdmin(ctx, r, backUp) })
		}
		if err == nil && !c.State.View().Addons.KubeadminRemoved {
			err = r.Save(what, func(a *state.Addons) { a.KubeadminRemoved = true })
		}
		if err == nil && account != nil {
			if err = r.ExpectOperatorRollout(ctx); err == nil {
				err = r.Delete(ctx, kube.Core("secrets"), account.Metadata)
			}
		}
		if err != nil {
			return "", err
		}
		return "removed", r.WaitForOperators(ctx)
	})}
}

func secureAdmin(ctx context.Context, r *addon.Reconciler, backUp func(context.Context) error) (err error) {
	users := r.Cluster.Answers.Login.Users
	admin := users[slices.IndexFunc(users, func(u answers.User) bool { return u.Admin })] // the answers' rules ask for one
	if admin.Password, err = savedPassword(r.Cluster, admin.Name); err != nil {
		return err
	}
	if err := prove(ctx, r, admin); err != nil {
		return err
	}
	if err := backUp(ctx); err != nil {
		return engine.Failed("kubeadmin stays, since the password of %s is not in the backup: %v", admin.Name, err).WithHint("fix the backup, and run again")
	}
	return nil
}
