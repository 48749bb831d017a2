package kubernetes

import (
	"context"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/remote"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// KeysStep makes a build: a bootstrap token and, for a VM, an SSH key.
func KeysStep(s *Session) engine.Step {
	what, files := "a bootstrap token", []string{state.BootstrapToken}
	if s.cluster.FirstNode().IsVM() {
		what, files = what+" and an SSH key", append(files, state.SSHKey, state.SSHPublicKey)
	}
	return engine.Step{
		ID: stepid.Keys, Title: "Keys",
		Observe: func(context.Context) (engine.Finding, error) {
			facts := s.cluster.State.Facts()
			for _, name := range files {
				switch file := state.BuildFile(facts.Build.ID, name); {
				case facts.Build.ID != "" && s.cluster.State.Has(file):
				case s.cluster.Phase().Sealed():
					return engine.Conflict("%s is missing", s.cluster.State.Path(file)).WithHint("%s", s.cluster.RecoveryHint(file)), nil
				default:
					return engine.Todo("make %s", what), nil
				}
			}
			return engine.Done("%s", what), nil
		},
		Apply: func(context.Context, *engine.Reporter) error { return makeKeys(s) },
	}
}

func makeKeys(s *Session) error {
	id := cluster.NewBuildID()
	files := map[string][]byte{state.BootstrapToken: []byte(kubeadm.NewToken().Reveal() + "\n")}
	if s.cluster.FirstNode().IsVM() {
		private, public, err := remote.NewKey("snowiz-" + id)
		if err != nil {
			return err
		}
		files[state.SSHKey], files[state.SSHPublicKey] = private, public
	}
	err := s.cluster.State.Update(func(f *state.Facts) {
		f.Build, f.Kubeadm = state.Build{ID: id, Time: time.Now()}, state.Kubeadm{}
	})
	for name, content := range files {
		if err == nil {
			err = s.cluster.State.WriteFile(state.BuildFile(id, name), content)
		}
	}
	return err
}

// token returns the build's bootstrap token, which kubeadm prints.
func (s *Session) token() (secret.Value, error) {
	data, err := s.cluster.Credential(state.BootstrapToken)
	token := secret.New(strings.TrimSpace(string(data)))
	s.redact(token)
	return token, err
}

func (s *Session) redact(token secret.Value) {
	_, private, _ := strings.Cut(token.Reveal(), ".")
	s.cluster.Redactor.Add(token, secret.New(private))
}
