package steps

import (
	"fmt"
	"path/filepath"

	"snowiz/internal/kube"
	"snowiz/internal/remote"
	"snowiz/internal/state"
)

// addonSummary says how to use the registry and the CA. It holds no secret.
func (in *Install) addonSummary() (rows []Row) {
	if access, _ := in.RegistryAccess(); access != nil {
		rows = []Row{{"Registry", access.Host}, {"Registry login", access.Login}}
	}
	if in.wantsCA() && in.State.Has(state.CAFile) {
		rows = append(rows, in.CARow())
	}
	return rows
}

// CARow names the file that clients are to trust.
func (in *Install) CARow() Row { return Row{"CA file", in.State.Path(state.CAFile)} }

// RegistryAccess is how to log in to the registry. On OpenShift it has no account of its own.
type RegistryAccess struct {
	Host     string `json:"host"`
	Login    string `json:"login"` // a shell command, with no secret in it
	CA       string `json:"ca"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
}

// RegistryAccess returns nil if there is no registry.
func (in *Install) RegistryAccess() (*RegistryAccess, error) {
	if !in.Answers.Registry.Enabled || !in.State.Facts().PKI.Registry {
		return nil, nil
	}
	access := &RegistryAccess{Host: in.registryHost(), CA: in.State.Path(state.CAFile)}
	login := func(user string) string {
		return fmt.Sprintf("podman login --cert-dir %s --username %s --password-stdin %s", remote.Quote(filepath.Dir(access.CA)), user, access.Host)
	}
	if in.Answers.IsOpenShift() {
		kubeconfig, err := in.CredentialFile(state.Kubeconfig)
		oc := "oc --kubeconfig " + remote.Quote(in.State.Path(kubeconfig))
		// After an `oc login`, the file's current context has a token that expires.
		if config, _ := in.State.ReadFile(kubeconfig); kube.AdminContext(config) != "" {
			oc += " --context " + remote.Quote(kube.AdminContext(config))
		}
		access.Login = oc + " create token builder -n default | " + login("builder")
		return access, err
	}
	password, err := in.registryPassword()
	access.User, access.Password = registryName, password.Reveal()
	access.Login = login(registryName) + " < " + remote.Quote(in.State.Path(state.RegistryPassword))
	return access, err
}
