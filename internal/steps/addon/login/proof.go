package login

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
)

// proveAll logs in as each user whose password or role is new.
func proveAll(ctx context.Context, r *addon.Reconciler, users []answers.User, file htpasswd) error {
	have := known(r.Cluster)
	for _, u := range users {
		proven := state.User{Name: u.Name, Admin: u.Admin, Proven: fmt.Sprintf("%.16x", sha256.Sum256([]byte(file.hash(u.Name))))}
		if slices.Contains(have, proven) {
			continue
		}
		if err := prove(ctx, r, u); err != nil {
			return err
		}
		if err := r.Save("", func(a *state.Addons) {
			a.Users[slices.IndexFunc(a.Users, func(k state.User) bool { return k.Name == u.Name })] = proven
		}); err != nil {
			return err
		}
	}
	return nil
}

// prove tries until the OAuth server has restarted with the user's password.
func prove(ctx context.Context, r *addon.Reconciler, u answers.User) error {
	c := r.Cluster
	login := kube.Login{Client: r.Client, Ingress: c.Net.At(c.IngressAddress()), User: u.Name, Password: u.Password}
	return r.Change("log in as "+u.Name, func() error {
		return r.Wait(ctx, "see why with `oc describe clusteroperator authentication`", func(ctx context.Context) error {
			switch session, err := login.Try(ctx); {
			case errors.Is(err, kube.ErrWrongPassword):
				return fmt.Errorf("the OAuth server does not take the password of %s yet", u.Name)
			case err != nil:
				return fmt.Errorf("log in as %s: %w", u.Name, err)
			case session.User != u.Name:
				return fmt.Errorf("the password of %s logs in as %s", u.Name, session.User)
			case u.Admin && !session.Admin:
				return fmt.Errorf("%s logs in, and is no administrator yet", u.Name)
			}
			return nil
		})
	})
}
