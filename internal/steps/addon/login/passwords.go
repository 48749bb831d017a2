package login

import (
	"crypto/rand"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

// Account is a user for `snowiz credentials`. The JSON names are a public contract.
type Account struct {
	Name     string `json:"name"`
	Password string `json:"password,omitempty"` // empty if only the answers have it
	Admin    bool   `json:"admin"`
}

// Accounts returns the users that snowiz has made, with the passwords that it keeps.
func Accounts(c *cluster.Cluster) (accounts []Account, err error) {
	addons := c.State.View().Addons
	if previous := c.State.View().PreviousBuild; previous != nil { // that cluster still runs
		addons = previous.Addons
	}
	for _, u := range addons.Users {
		password, err := savedPassword(c, u.Name)
		if err != nil {
			return nil, err
		}
		accounts = append(accounts, Account{u.Name, password.Reveal(), u.Admin})
	}
	return accounts, nil
}

// savedPassword returns zero for a user who never had one saved. A file that is lost or damaged is an error.
func savedPassword(c *cluster.Cluster, user string) (secret.Value, error) {
	file, err := c.CredentialFile(state.UserPassword(user))
	if err != nil || !c.State.Has(file) && c.State.View().Digests[file] == nil {
		return secret.Value{}, err
	}
	data, err := c.Credential(state.UserPassword(user))
	password := secret.New(strings.TrimRight(string(data), "\r\n"))
	c.Redactor.Add(password)
	return password, err
}

func passwordFile(c *cluster.Cluster, user string) string {
	return state.BuildFile(c.State.View().Seal.Build, state.UserPassword(user))
}

// isKept reports whether the cluster's folder, and so the backup, holds a user's password. One that
// the answers give is copied only for an administrator who stands in for kubeadmin.
func isKept(c *cluster.Cluster, u answers.User) bool {
	return u.Password.IsZero() || u.Admin && (c.Answers.Login.RemoveKubeadmin || c.State.View().Addons.KubeadminRemoved)
}

// withPasswords returns the wanted users, each with a password. Those to be kept are saved before the cluster hears of them.
func withPasswords(r *addon.Reconciler) ([]answers.User, error) {
	c := r.Cluster
	users := slices.Clone(c.Answers.Login.Users)
	for i, u := range users {
		if !isKept(c, u) {
			continue
		}
		var saved secret.Value
		if c.State.Has(passwordFile(c, u.Name)) {
			var err error
			if saved, err = savedPassword(c, u.Name); err != nil && u.Password.IsZero() {
				return nil, err
			}
		}
		switch {
		case !u.Password.IsZero():
		case !saved.IsZero():
			u.Password = saved
		default:
			u.Password = secret.New(rand.Text())
			c.Redactor.Add(u.Password)
		}
		if users[i] = u; u.Password.Reveal() == saved.Reveal() {
			continue
		}
		err := r.Change("save the password of "+u.Name, func() error { return c.State.WriteFile(passwordFile(c, u.Name), []byte(u.Password.Reveal()+"\n")) })
		if err != nil {
			return nil, err
		}
	}
	return users, nil
}

// dropUnusedPasswords deletes the saved passwords that no longer open anything.
func dropUnusedPasswords(r *addon.Reconciler) error {
	c := r.Cluster
	for _, u := range known(c) {
		file := passwordFile(c, u.Name)
		if !c.State.Has(file) && c.State.View().Digests[file] == nil ||
			slices.ContainsFunc(c.Answers.Login.Users, func(wanted answers.User) bool { return wanted.Name == u.Name && isKept(c, wanted) }) {
			continue
		}
		if err := r.Change("delete the saved password of "+u.Name, func() error { return c.State.Remove(file) }); err != nil {
			return err
		}
	}
	return nil
}
