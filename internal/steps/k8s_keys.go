package steps

import (
	"context"
	"strings"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/remote"
	"snowiz/internal/secret"
	"snowiz/internal/state"
)

// keys makes a build: a bootstrap token and, for a VM, an SSH key.
func (in *Install) keys() engine.Step {
	what, files := "a bootstrap token", []string{state.BootstrapToken}
	if in.Answers.UsesProxmox() {
		what, files = what+" and an SSH key", append(files, state.SSHKey, state.SSHPublicKey)
	}
	return engine.Step{
		ID: Keys, Title: "Keys", Groups: []string{groupProxmox, groupKubeadm}, Needs: []string{Preflight},
		Observe: func(context.Context) (engine.Finding, error) {
			facts := in.State.Facts()
			for _, name := range files {
				switch file := state.BuildFile(facts.Build.ID, name); {
				case facts.Build.ID != "" && in.State.Has(file):
				case facts.Sealed():
					return engine.Conflict("%s is missing", in.State.Path(file)).WithHint("bring it back with `%s`", in.restoreCommand()), nil
				default:
					return engine.Todo("make %s", what), nil
				}
			}
			return engine.Done("%s", what), nil
		},
		Apply: func(context.Context, *engine.Reporter) error { return in.makeKeys() },
	}
}

func (in *Install) makeKeys() error {
	id := newBuildID()
	files := map[string][]byte{state.BootstrapToken: []byte(kubeadm.NewToken().Reveal() + "\n")}
	if in.Answers.UsesProxmox() {
		private, public, err := remote.NewKey("snowiz-" + id)
		if err != nil {
			return err
		}
		files[state.SSHKey], files[state.SSHPublicKey] = private, public
	}
	err := in.State.Update(func(f *state.Facts) {
		f.Build, f.Kubeadm = state.Build{ID: id, Time: time.Now()}, state.Kubeadm{}
	})
	for name, content := range files {
		if err == nil {
			err = in.State.WriteFile(state.BuildFile(id, name), content)
		}
	}
	return err
}

// token returns the build's bootstrap token, which kubeadm prints.
func (in *Install) token() (secret.Value, error) {
	data, err := in.Credential(state.BootstrapToken)
	token := secret.New(strings.TrimSpace(string(data)))
	_, private, _ := strings.Cut(token.Reveal(), ".")
	in.Redactor.Add(token, secret.New(private))
	return token, err
}

// sealKeys records the build as the machine's, before the machine is first touched.
func (in *Install) sealKeys(after string) engine.Step {
	step := in.seal()
	step.Groups, step.Needs = []string{groupKubeadm}, []string{after}
	sealed := step.Observe
	step.Observe = func(ctx context.Context) (engine.Finding, error) {
		if !in.State.Facts().Sealed() && !in.Answers.UsesProxmox() {
			report, err := in.inspect(ctx)
			if conflict, taken := in.taken(report); taken || err != nil {
				return conflict, err
			}
		}
		return sealed(ctx)
	}
	// Replacing stays: it is the host step's leave to reset the earlier build.
	step.Apply = func(context.Context, *engine.Reporter) error {
		// A mistake in these shows only on the node, so they freeze when the cluster is complete.
		frozen := in.Answers.Frozen()
		for _, key := range []string{"config", "patches", "imageRepository", "networkManifest", "networkChart"} {
			delete(frozen, "kubernetes."+key)
		}
		return in.State.Update(func(f *state.Facts) {
			f.Seal, f.PreviousBuild = state.Seal{Build: f.Build.ID, Time: time.Now(), Answers: frozen}, nil
		})
	}
	return step
}
