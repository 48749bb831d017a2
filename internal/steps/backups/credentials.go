package backups

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// credentialFiles judges the credentials of a cluster's sealed build.
type credentialFiles struct {
	folder     *state.Cluster
	answers    *answers.Answers
	buildFiles BuildFiles
}

// Damaged lists the sealed build's credentials that are missing or damaged.
func (bs *Backups) Damaged() ([]string, error) {
	folder := bs.cluster.State
	files, err := folder.CredentialFiles(folder.View().Seal.Build)
	return bs.files().damaged(files), err
}

// required lists the files of the sealed build that should be there by now.
func (c credentialFiles) required() []string {
	facts, names := c.folder.View(), slices.Clone(c.buildFiles.Required)
	if cluster.PhaseOf(facts).Installed() {
		names = append(names, c.buildFiles.OnceInstalled...)
	}
	for i, name := range names {
		names[i] = state.BuildFile(facts.Seal.Build, name)
	}
	return names
}

// isLoss reports whether the absence of a file that was once there is a loss. It is
// none if a step makes the file again without harm, or the answers no longer use it.
func (c credentialFiles) isLoss(name string) bool {
	switch {
	case name == state.SignerFile:
		return len(c.answers.PKI.CA) == 0
	case name == state.RegistryPassword:
		return c.answers.Registry.Enabled
	case path.Dir(name) == state.SecretsDir:
		return true
	case state.IsUserPassword(name) && c.folder.View().Digests[name] == nil: // it goes with its user, and its digest with it
		return false
	}
	return strings.HasPrefix(name, state.BuildFile(c.folder.View().Seal.Build, "")+"/")
}

// damaged lists the credentials that are missing from the folder's files, or not
// Whole. Further names are those that a backup shows to have been there.
func (c credentialFiles) damaged(files map[string][]byte, further ...string) []string {
	digests := c.folder.View().Digests
	names := slices.Concat(c.required(), further, slices.Collect(maps.Keys(digests)), credentialNames(files))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		data, present := files[name]
		return !isCredential(name, files) || !present && !c.isLoss(name) || present && cluster.Whole(digests, name, data)
	})
}

// unrecorded lists the files that look whole and have no digest yet, as in a folder of the first release.
func (c credentialFiles) unrecorded(files map[string][]byte) []string {
	digests := c.folder.View().Digests
	return slices.DeleteFunc(credentialNames(files), func(name string) bool {
		return !state.HasDigest(name) || digests[name] != nil || !cluster.WellFormed(name, files[name])
	})
}

// halfReplaced lists the whole files that a crash has left with the digests of two contents.
func (c credentialFiles) halfReplaced(files map[string][]byte) []string {
	digests := c.folder.View().Digests
	return slices.DeleteFunc(credentialNames(files), func(name string) bool { return len(digests[name]) < 2 || !digests.Match(name, files[name]) })
}

// record takes the named files as they are: their digests are set, or dropped if they are missing.
func (c credentialFiles) record(files map[string][]byte, names []string) error {
	return c.folder.Update(func(f *state.Facts) {
		for _, name := range names {
			if data, present := files[name]; present {
				f.Digests.Record(name, data)
			} else {
				delete(f.Digests, name)
			}
		}
	})
}

// warnings are for credentials that no backup in reach can bring back.
func (c credentialFiles) warnings(files map[string][]byte) (warnings []engine.Warning) {
	for _, name := range c.damaged(files) {
		hint := "restore from an earlier backup.dir, or put a copy back, if you have one; `snowiz rebuild " + c.folder.Name + "` would make a new cluster"
		switch {
		case slices.ContainsFunc(c.buildFiles.Recopied, func(file string) bool { return strings.HasSuffix(name, file) }):
			continue
		case path.Dir(name) == state.SecretsDir:
			hint = "give " + path.Base(name) + " again in the answers"
		case !strings.HasPrefix(name, state.BuildsDir+"/"), state.IsUserPassword(name):
			hint = "put a copy back if you have one; once the file is deleted, a run makes a new one"
		}
		if c.acceptable(name, files) && files[name] != nil {
			hint += "; if you changed it yourself, run once with --skip-check " + cluster.CredentialsCheck
		}
		warnings = append(warnings, engine.Warning{Text: c.folder.Path(name) + " is missing or damaged", Hint: hint})
	}
	return warnings
}

// acceptable reports whether a file's damage could be a change that the user meant.
func (c credentialFiles) acceptable(name string, files map[string][]byte) bool {
	if data, present := files[name]; present {
		return cluster.Usable(name, data)
	}
	return !slices.Contains(c.required(), name)
}

// credentialNames picks, in order, the files whose damage matters.
func credentialNames(files map[string][]byte) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !isCredential(name, files) })
}

// isCredential tells snowiz's credentials from what the user may edit: the answers,
// and files among the secrets that the answers do not name as typed ones.
func isCredential(name string, files map[string][]byte) bool {
	switch {
	case path.Dir(name) == state.SecretsDir:
		return bytes.Contains(files[state.AnswersFile], []byte("file:"+name))
	case strings.HasSuffix(name, state.KnownHosts): // empty until the first contact
		return len(files[name]) > 0
	}
	return name != state.AnswersFile && state.HasDigest(name)
}

// contradicts reports whether a file that has no digest yet is shown to be damaged
// by its copy in the backup: it is the start of that copy, or it differs although
// snowiz never changes such a file.
func contradicts(name string, data, kept []byte) bool {
	switch {
	case !cluster.WellFormed(name, kept), bytes.HasPrefix(data, kept): // the same, or the copy is the one cut short
		return false
	case bytes.HasPrefix(kept, data):
		return true
	}
	return name == state.RegistryPassword ||
		strings.HasPrefix(name, state.BuildsDir+"/") && state.HasDigest(name) && !strings.HasSuffix(name, state.Kubeconfig) && !state.IsUserPassword(name)
}
