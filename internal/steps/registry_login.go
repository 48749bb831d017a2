package steps

import (
	"bytes"
	"context"
	"crypto/rand"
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
)

// registryLogin is the one account of the registry on Kubernetes.
type registryLogin struct {
	password secret.Value
	htpasswd []byte
}

func (l registryLogin) pair() string { return registryName + ":" + l.password.Reveal() }

func (l registryLogin) authorization() string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(l.pair()))
}

// registryPassword returns the generated password, or none if there is none.
func (in *Install) registryPassword() (secret.Value, error) {
	data, err := in.State.ReadFile(state.RegistryPassword)
	if errors.Is(err, fs.ErrNotExist) {
		return secret.Value{}, nil
	}
	if err == nil {
		err = in.refuseDamaged(state.RegistryPassword, data)
	}
	login := registryLogin{password: secret.New(strings.TrimSpace(string(data)))}
	in.Redactor.Add(login.password, secret.New(login.pair()))
	return login.password, err
}

// settleLogin makes the password if there is none, and keeps its hash in the cluster.
func (s *sweep) settleLogin(ctx context.Context) (login registryLogin, err error) {
	if login.password, err = s.registryPassword(); err == nil && login.password.IsZero() {
		err = s.change("make the registry's password", func() error { return s.State.WriteFile(state.RegistryPassword, []byte(rand.Text()+"\n")) })
		if err == nil {
			login.password, err = s.registryPassword()
		}
	}
	if err != nil {
		return login, err
	}
	existing, err := kube.Find[struct{ Data map[string][]byte }](ctx, s.client, coreResource("secrets"), registryName, loginSecret)
	if err != nil {
		return login, err
	}
	// A hash is salted, so the cluster's is kept for as long as it fits.
	var hash []byte
	prefix, password := []byte(registryName+":"), []byte(login.password.Reveal())
	if existing != nil {
		hash = bytes.TrimPrefix(existing.Data["htpasswd"], prefix)
	}
	if bcrypt.CompareHashAndPassword(hash, password) != nil {
		// The registry hashes on every request, and 130 random bits need no slowing down.
		if hash, err = bcrypt.GenerateFromPassword(password, bcrypt.MinCost); err != nil {
			return login, fmt.Errorf("hash the password in %s: %w", s.State.Path(state.RegistryPassword), err)
		}
	}
	login.htpasswd = slices.Concat(prefix, hash)
	return login, s.own(ctx, kube.NewObject("v1", "Secret", registryName, loginSecret, kube.Object{"data": kube.Object{"htpasswd": login.htpasswd}}))
}
