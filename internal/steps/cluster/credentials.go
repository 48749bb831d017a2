package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/remote"
	"snowiz/internal/state"
)

// CredentialsCheck is the name that --skip-check takes to accept credentials that were changed by hand.
const CredentialsCheck = "credentials"

// CredentialFile returns the name, in the cluster's folder, of a file of the
// build that runs: the sealed one, or the one that a rebuild has yet to replace.
func (c *Cluster) CredentialFile(name string) (string, error) {
	facts := c.State.View()
	for _, seal := range []state.Seal{facts.Seal, facts.Replacing} {
		if seal.Build != "" {
			return state.BuildFile(seal.Build, name), nil
		}
	}
	if err := cmp.Or(c.RefuseDestroyed(), c.RefuseLostFacts()); err != nil {
		return "", err
	}
	return "", engine.Failed("the cluster has no credentials yet").WithHint("run snowiz to carry on with the install")
}

// HasBuildFile reports whether the sealed build has a file.
func (c *Cluster) HasBuildFile(name string) bool {
	facts := c.State.View()
	return PhaseOf(facts).Sealed() && c.State.Has(state.BuildFile(facts.Seal.Build, name))
}

// Credential returns the content of a CredentialFile.
func (c *Cluster) Credential(name string) ([]byte, error) {
	file, err := c.CredentialFile(name)
	if err != nil {
		return nil, err
	}
	data, err := c.State.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		problem := engine.Failed("%s is missing", c.State.Path(file))
		if !c.Phase().Installed() || !state.HasDigest(file) {
			return nil, problem.WithHint("finish the install, or bring the file back with `%s`", c.RestoreCommand())
		}
		return nil, problem.WithHint("%s", c.RecoveryHint(file))
	}
	if err == nil && state.HasDigest(file) {
		err = c.RefuseDamaged(file, data)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// RefuseDamaged keeps a damaged credential from being used or shown as the cluster's.
func (c *Cluster) RefuseDamaged(file string, data []byte) error {
	if Whole(c.State.View().Digests, file, data) || c.Skips(CredentialsCheck) && Usable(file, data) {
		return nil
	}
	problem := engine.Failed("%s is damaged", c.State.Path(file)).WithHint("%s", c.RecoveryHint(file))
	if Usable(file, data) {
		problem.Hint += fmt.Sprintf("; if you changed it yourself, `snowiz --non-interactive %s --skip-check %s` takes it as it is",
			remote.QuoteIfNeeded(c.State.Path(state.AnswersFile)), CredentialsCheck)
	}
	return problem
}

// AdminKubeconfig returns the cluster's kubeconfig without what the user's own
// `oc login` or `kubectl config` has added to the file.
func (c *Cluster) AdminKubeconfig() ([]byte, error) {
	config, err := c.Credential(state.Kubeconfig)
	if err != nil {
		return nil, err
	}
	if config, err = kube.AdminConfig(config); err != nil {
		return nil, engine.Failed("%w", err).WithHint("bring the file back with `%s`", c.RestoreCommand())
	}
	return config, nil
}

// KubeconfigPath returns the path by which to use the cluster's kubeconfig.
func (c *Cluster) KubeconfigPath() (string, error) {
	file, err := c.CredentialFile(state.Kubeconfig)
	return c.State.KubeconfigPath(file), err
}

// LinkKubeconfig gives the kubeconfig its lasting path, if the cluster has one and its folder is locked.
func (c *Cluster) LinkKubeconfig() {
	if file, err := c.CredentialFile(state.Kubeconfig); err == nil {
		c.State.LinkKubeconfig(file)
	}
}
