package registry

import (
	"bytes"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"snowiz/internal/kube"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

const loginSecret = "registry-login"

//go:embed login.yaml
var loginYAML addon.Template

// login is the one account of the standalone registry.
type login struct {
	password secret.Value
	htpasswd []byte
}

func (l login) userAndPassword() string { return appName + ":" + l.password.Reveal() }

func (l login) authorization() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.userAndPassword()))
}

func (l login) manifest() addon.Manifest {
	return loginYAML.With(struct {
		Name     string
		Htpasswd []byte
	}{loginSecret, l.htpasswd})
}

// readPassword returns the generated password, or the zero value if there is none yet.
func readPassword(c *cluster.Cluster) (secret.Value, error) {
	data, err := c.State.ReadFile(state.RegistryPassword)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.Value{}, nil
	}
	if err == nil {
		err = c.RefuseDamaged(state.RegistryPassword, data)
	}
	l := login{password: secret.New(strings.TrimSpace(string(data)))}
	c.Redactor.Add(l.password, secret.New(l.userAndPassword()))
	return l.password, err
}

// ensureLogin generates the password if there is none, and keeps its hash in the cluster.
func ensureLogin(ctx context.Context, r *addon.Reconciler) (l login, err error) {
	c := r.Cluster
	if l.password, err = readPassword(c); err == nil && l.password.IsZero() {
		err = r.Change("make the registry's password", func() error { return c.State.WriteFile(state.RegistryPassword, []byte(rand.Text()+"\n")) })
		if err == nil {
			l.password, err = readPassword(c)
		}
	}
	if err != nil {
		return l, err
	}
	existing, err := kube.Find[struct{ Data map[string][]byte }](ctx, r.Client, kube.Core("secrets"), appName, loginSecret)
	if err != nil {
		return l, err
	}
	// A new hash would have a new salt and restart the pod, so keep the cluster's while it matches.
	var hash []byte
	prefix, password := []byte(appName+":"), []byte(l.password.Reveal())
	if existing != nil {
		hash = bytes.TrimPrefix(existing.Data["htpasswd"], prefix)
	}
	if bcrypt.CompareHashAndPassword(hash, password) != nil {
		// The registry hashes on every request, and a password of 130 random bits needs no high cost.
		if hash, err = bcrypt.GenerateFromPassword(password, bcrypt.MinCost); err != nil {
			return l, fmt.Errorf("hash the password in %s: %w", c.State.Path(state.RegistryPassword), err)
		}
	}
	l.htpasswd = slices.Concat(prefix, hash)
	return l, r.ApplyRetained(ctx, owner(), l.manifest())
}
