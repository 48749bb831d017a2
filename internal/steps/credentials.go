package steps

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/state"
)

// CredentialFile returns the name, in the cluster's folder, of a file of the
// build that runs: the sealed one, or the one that a rebuild has yet to replace.
func (in *Install) CredentialFile(name string) (string, error) {
	facts := in.State.Facts()
	for _, seal := range []state.Seal{facts.Seal, facts.Replacing} {
		if seal.Build != "" {
			return state.BuildFile(seal.Build, name), nil
		}
	}
	if err := in.destroyed(); err != nil {
		return "", err
	}
	return "", engine.Failed("the cluster has no credentials yet").WithHint("run snowiz to carry on with the install")
}

// destroyed returns an error if the cluster was destroyed, and has not been begun again.
func (in *Install) destroyed() error {
	if in.State.Facts().Destroyed.IsZero() {
		return nil
	}
	return engine.Refused("%s was destroyed", in.State.Name).WithHint("`snowiz rebuild %s` installs it again", in.State.Name)
}

// Credential returns the content of a CredentialFile.
func (in *Install) Credential(name string) ([]byte, error) {
	file, err := in.CredentialFile(name)
	if err != nil {
		return nil, err
	}
	data, err := in.State.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, engine.Failed("%s is missing", in.State.Path(file)).
			WithHint("finish the install, or bring the file back with `%s`", in.restoreCommand())
	}
	if err == nil && state.HasDigest(file) {
		err = in.refuseDamaged(file, data)
	}
	if err != nil {
		return nil, err
	}
	return data, nil
}

// refuseDamaged keeps a damaged credential from being used or shown as the cluster's.
func (in *Install) refuseDamaged(file string, data []byte) error {
	if Whole(in.State.Facts().Digests, file, data) || slices.Contains(in.SkipChecks, credentialsCheck) && usable(file, data) {
		return nil
	}
	problem := engine.Failed("%s is damaged", in.State.Path(file)).WithHint("bring it back with `%s`", in.restoreCommand())
	if in.Answers.Backup.Dir == "" {
		problem.Hint = "there is no backup.dir, so put a copy back if you have one"
	}
	if usable(file, data) {
		problem.Hint += fmt.Sprintf("; if you changed it yourself, `snowiz --non-interactive %s --skip-check %s` takes it as it is",
			ShellWord(in.State.Path(state.AnswersFile)), credentialsCheck)
	}
	return problem
}
