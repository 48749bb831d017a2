package snapshots

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
)

// staysAsItIs reports whether an answer is about the world around the cluster, which no revert takes back.
// An old token or key would lock snowiz out of it.
func staysAsItIs(key string) bool {
	section, _, _ := strings.Cut(key, ".")
	return slices.Contains([]string{"proxmox", "dns", "backup", "tools", "install", "host"}, section)
}

// RestoreRecordsStep returns the step that takes snowiz's records back with the cluster.
// editAnswers saves what its argument makes of the saved answers.
func (rv Revert) RestoreRecordsStep(editAnswers func(func(*answers.Draft) *answers.Draft) error) engine.Step {
	return once(stepid.SnapshotRecords, "Records", "put back the answers and credentials of that time", "as they were", func(context.Context, *engine.Reporter) error {
		if err := rv.restoreFiles(); err != nil {
			return err
		}
		earlier, problems := answers.Read(rv.Cluster.State.Path(state.AnswersFile), rv.records[state.AnswersFile])
		if err := problems.Err(); err != nil {
			return err
		}
		if err := editAnswers(func(now *answers.Draft) *answers.Draft { return rv.mergeAnswers(now, earlier) }); err != nil {
			return err
		}
		return rv.Cluster.State.Update(func(f *state.Facts) {
			f.GoBack(rv.then, rv.gone)
			f.Revert.RolledBack, f.Revert.NodesLeave = true, slices.ContainsFunc(f.Nodes, func(n state.Node) bool { return n.Removing })
		})
	})
}

// restoreFiles writes the credentials of that time, and deletes those of users and certificates that came later.
func (rv Revert) restoreFiles() error {
	folder := rv.Cluster.State
	now, err := folder.Records()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(rv.records)) {
		key, isSecret := strings.CutPrefix(name, state.SecretsDir+"/")
		if name == state.FactsFile || name == state.AnswersFile || isSecret && staysAsItIs(key) || !filepath.IsLocal(name) {
			continue
		}
		if err := folder.WriteFile(name, rv.records[name]); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		// Saving the answers deletes the secrets that they no longer use.
		if _, kept := rv.records[name]; !kept && !strings.HasPrefix(name, state.SecretsDir+"/") {
			if err := folder.Remove(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// mergeAnswers returns the earlier answers, with the present ones about the world, and without the nodes that cannot go back.
func (rv Revert) mergeAnswers(now, earlier *answers.Draft) *answers.Draft {
	for _, field := range answers.Fields() {
		if !staysAsItIs(field.Key) {
			now.Set(field.Key, earlier.Get(field.Key))
		}
	}
	resolved, _ := now.Resolve(answers.Sources{})
	for i, node := range slices.Backward(resolved.Nodes) {
		if slices.Contains(rv.gone, node.Name) || !slices.Contains(rv.snapshot.Nodes, node.Name) {
			now = now.WithoutRecord("nodes", i)
		}
	}
	return now
}

// RevertedStep returns the step that ends a revert.
func (s Set) RevertedStep() engine.Step {
	return once(stepid.Finish, "Finish", "note that the revert is done", "noted", func(context.Context, *engine.Reporter) error {
		return s.Cluster.State.Update(func(f *state.Facts) { f.Revert = nil })
	})
}
