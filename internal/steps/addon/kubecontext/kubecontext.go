// Package kubecontext adds the cluster as a context to the user's own kubeconfig
// files, keeps that context up to date, and removes it with the cluster.
package kubecontext

import (
	"context"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Edited returns the name of the cluster's context in a file, if the user has changed it there.
func Edited(c *cluster.Cluster, path string) string {
	for _, m := range c.State.View().Merged {
		if file, err := kube.OpenConfig(m.File); m.File == path && err == nil && file.Has(m.Context) && isEdited(c, file, m) {
			return m.Context
		}
	}
	return ""
}

func isEdited(c *cluster.Cluster, file *kube.ConfigFile, m state.Merge) bool {
	if len(m.Digests) > 0 {
		return !slices.Contains(m.Digests, file.Digest(m.Context))
	}
	// The first release kept no digest.
	return !file.IsPlain(m.Context, c.APIURL()) && !isCurrent(c, m)
}

// isCurrent reports whether a merged context has the cluster's present credentials.
func isCurrent(c *cluster.Cluster, m state.Merge) bool {
	config, configErr := c.AdminKubeconfig()
	file, err := kube.OpenConfig(m.File)
	return configErr == nil && err == nil && file.Put(m.Context, config) == nil && !file.Changed()
}

// Merge adds the cluster to one of the user's kubeconfig files, in place of any
// earlier merge. It returns the context's name, and the copy of the old file if there was one.
func Merge(c *cluster.Cluster, path string) (name, backup string, err error) {
	config, err := c.AdminKubeconfig()
	if err != nil {
		return "", "", err
	}
	file, err := kube.OpenConfig(path)
	if err != nil {
		return "", "", err
	}
	merged := c.State.Facts().Merged
	i := slices.IndexFunc(merged, func(m state.Merge) bool { return m.File == path })
	if i < 0 {
		i, merged = len(merged), append(merged, state.Merge{File: path, Context: file.FreeName(c.Answers.Cluster.Domain())})
	}
	m := &merged[i]
	// Both digests are saved before the file is, so that a kill in between leaves the context ours.
	var digests []string
	if file.Has(m.Context) && !isEdited(c, file, *m) {
		digests = append(digests, file.Digest(m.Context))
	}
	if err := file.Put(m.Context, config); err != nil {
		return "", "", err
	}
	if file.Relink(m.Context); file.Changed() || !slices.Contains(m.Digests, file.Digest(m.Context)) {
		m.Digests = slices.Compact(append(digests, file.Digest(m.Context)))
	}
	if err := c.State.Update(func(f *state.Facts) { f.Merged = merged }); err != nil {
		return "", "", err
	}
	backup, err = file.Save()
	return m.Context, backup, err
}

// ownContexts returns the merged contexts that are as snowiz wrote them, and a warning for each
// that is edited or cannot be read. One that the user took out stays out.
func ownContexts(c *cluster.Cluster, editedHint func(state.Merge) string) (own []state.Merge, left []engine.Warning) {
	for _, m := range c.State.View().Merged {
		switch file, err := kube.OpenConfig(m.File); {
		case err != nil:
			left = append(left, engine.Warning{Text: "the context " + m.Context + " is left as it is: " + err.Error(), Hint: engine.HintOf(err)})
		case !file.Has(m.Context):
		case isEdited(c, file, m):
			left = append(left, engine.Warning{Text: "the context " + m.Context + " in " + m.File + " was edited, so it is left as it is", Hint: editedHint(m)})
		default:
			own = append(own, m)
		}
	}
	return own, left
}

func renewHint(c *cluster.Cluster) func(state.Merge) string {
	return func(state.Merge) string {
		return "`snowiz kubeconfig " + c.State.Name + " --merge` replaces it with the cluster's present credentials"
	}
}

// Renew gives each merged context the cluster's present credentials. It returns a warning for each that it must leave.
func Renew(c *cluster.Cluster, r *engine.Reporter) ([]engine.Warning, error) {
	own, left := ownContexts(c, renewHint(c))
	for _, m := range own {
		_, backup, err := Merge(c, m.File)
		if err != nil {
			return left, err
		}
		logBackup(r, m.File, backup)
	}
	return left, nil
}

// Step keeps the contexts that `kubeconfig --merge` added up to date.
func Step(c *cluster.Cluster) engine.Step {
	removeHint := func(m state.Merge) string {
		return "when you no longer need it, delete the context, the cluster and the user named " + m.Context + " with `kubectl config`"
	}
	return engine.Step{
		ID: stepid.Context, Title: "Your kubeconfig",
		Observe: func(context.Context) (engine.Finding, error) {
			own, left := ownContexts(c, renewHint(c))
			for _, m := range own {
				if !isCurrent(c, m) {
					return engine.Todo("renew the context %s in %s", m.Context, m.File).Warn(left...), nil
				}
			}
			if len(left) > 0 {
				return engine.Done("left as it is").Warn(left...), nil
			}
			return engine.Done("up to date"), nil
		},
		Apply: func(_ context.Context, r *engine.Reporter) error {
			_, err := Renew(c, r)
			return err
		},
		Owns: func(context.Context) (owned []string, err error) {
			own, _ := ownContexts(c, removeHint)
			for _, m := range own {
				owned = append(owned, "remove the context "+m.Context+" from "+m.File)
			}
			return owned, nil
		},
		Undo: func(_ context.Context, r *engine.Reporter) error {
			own, left := ownContexts(c, removeHint)
			r.Warn(left...)
			for _, m := range own {
				file, err := kube.OpenConfig(m.File)
				if err != nil {
					return err
				}
				file.Remove(m.Context)
				backup, err := file.Save()
				if err != nil {
					return err
				}
				logBackup(r, m.File, backup)
			}
			return nil
		},
	}
}

func logBackup(r *engine.Reporter, file, backup string) {
	if backup != "" {
		r.Log("The earlier %s is kept as %s", file, backup)
	}
}
