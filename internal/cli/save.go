package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/state"
)

// save keeps the answers in the cluster's folder, each typed secret in a file of its own.
func (i input) save(cluster *state.Cluster) error {
	draft := i.draft.Clone()
	secrets, err := externalize(draft)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if err := cluster.WriteFile(filepath.Join(state.SecretsDir, name), secrets[name]); err != nil {
			return err
		}
	}
	if err := cluster.WriteFile(state.AnswersFile, draft.Marshal()); err != nil {
		return err
	}
	if i.saved != nil {
		i.saved()
	}
	return removeUnusedSecrets(cluster)
}

// removeUnusedSecrets deletes the secrets of earlier saves that the saved answers
// no longer refer to. Files under other names are the user's, and stay.
func removeUnusedSecrets(cluster *state.Cluster) error {
	entries, _ := os.ReadDir(cluster.Path(state.SecretsDir)) // without that folder there are none
	if len(entries) == 0 {
		return nil
	}
	saved, problems := answers.ReadFile(cluster.Path(state.AnswersFile))
	if problems != nil {
		return problems
	}
	home, _ := os.UserHomeDir() // without one, a path with ~ is not found
	_, used := saved.References(home)
	for _, entry := range entries {
		name := filepath.Join(state.SecretsDir, entry.Name())
		info, err := os.Stat(cluster.Path(name))
		isUsed := func(path string) bool {
			other, err := os.Stat(path)
			return err == nil && os.SameFile(info, other)
		}
		if err == nil && entry.Type().IsRegular() && answers.IsPrivateName(entry.Name()) && !slices.ContainsFunc(used, isUsed) {
			if err := cluster.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}
