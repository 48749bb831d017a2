package steps

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
)

var (
	kubeadminPassword = regexp.MustCompile(`^\w{5}(-\w{5}){3}\s*$`)
	bootstrapToken    = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}\s*$`)
)

// Whole reports whether a file of a cluster's folder is undamaged: by its digest
// or, if it has none, by its format.
func Whole(digests state.Digests, name string, data []byte) bool {
	switch {
	case digests[name] == nil:
		return wellFormed(name, data)
	case strings.HasSuffix(name, state.Kubeconfig): // the digest is only that of its login
		return digests.Match(name, data) && wellFormed(name, data)
	}
	return digests.Match(name, data)
}

// wellFormed reports whether a file is, as far as its format tells, neither empty nor cut short.
func wellFormed(name string, data []byte) bool {
	switch ext := path.Ext(name); {
	case len(bytes.TrimSpace(data)) == 0, bytes.IndexByte(data, 0) >= 0:
		return false
	case path.Dir(name) == state.SecretsDir: // named for its answer, so the extension says nothing
		return true
	case strings.HasSuffix(name, state.Kubeconfig):
		return kube.CanLogIn(data)
	case strings.HasSuffix(name, state.Password):
		return kubeadminPassword.Match(data)
	case strings.HasSuffix(name, state.BootstrapToken):
		return bootstrapToken.Match(data)
	case name == state.RegistryPassword, strings.HasSuffix(name, state.KnownHosts), strings.HasSuffix(name, state.SSHPublicKey):
		return bytes.HasSuffix(data, []byte("\n"))
	case ext == ".json":
		return json.Valid(data)
	case ext == ".crt":
		return wholePEM(data)
	case ext == ".pem", strings.HasSuffix(name, state.SSHKey):
		return wholePEM(data) && bytes.Contains(data, []byte("PRIVATE KEY"))
	}
	return true
}

func wholePEM(data []byte) bool {
	block, rest := pem.Decode(data)
	return block != nil && (len(bytes.TrimSpace(rest)) == 0 || wholePEM(rest))
}

// Contradicts reports whether a file that has no digest yet is shown to be damaged
// by its copy in the backup: it is the start of that copy, or it differs although
// snowiz never changes such a file.
func Contradicts(name string, data, kept []byte) bool {
	switch {
	case !wellFormed(name, kept), bytes.HasPrefix(data, kept): // the same, or the copy is the one cut short
		return false
	case bytes.HasPrefix(kept, data):
		return true
	}
	return name == state.RegistryPassword ||
		strings.HasPrefix(name, state.BuildsDir+"/") && state.HasDigest(name) && !strings.HasSuffix(name, state.Kubeconfig)
}

// credentialFiles judges the credentials of a cluster's sealed build.
type credentialFiles struct {
	folder  *state.Cluster
	answers *answers.Answers
}

// required lists the files of the sealed build that should be there by now.
func (c credentialFiles) required() []string {
	facts, names := c.folder.Facts(), []string{state.Kubeconfig, state.Password, openshift.StateFile}
	if !c.answers.IsOpenShift() {
		names = []string{state.BootstrapToken}
		if c.answers.UsesProxmox() {
			names = append(names, state.SSHKey)
		}
		if !facts.Completed.IsZero() {
			names = append(names, state.Kubeconfig)
		}
	}
	for i, name := range names {
		names[i] = state.BuildFile(facts.Seal.Build, name)
	}
	return names
}

// missed reports whether the absence of a file that was once there is a loss. It is
// none if a step makes the file again without harm, or the answers no longer use it.
func (c credentialFiles) missed(name string, files map[string][]byte) bool {
	switch {
	case name == state.SignerFile:
		return len(c.answers.PKI.CA) == 0
	case name == state.RegistryPassword:
		return c.answers.Registry.Enabled
	case path.Dir(name) == state.SecretsDir:
		return bytes.Contains(files[state.AnswersFile], []byte("file:"+name))
	}
	return strings.HasPrefix(name, state.BuildFile(c.folder.Facts().Seal.Build, "")+"/")
}

// damaged lists the credentials that are missing from the folder's files, or not
// Whole. Further names are those that a backup shows to have been there.
func (c credentialFiles) damaged(files map[string][]byte, further ...string) []string {
	digests := c.folder.Facts().Digests
	names := slices.Concat(c.required(), further, slices.Collect(maps.Keys(digests)), credentialNames(files))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		data, present := files[name]
		return name == state.AnswersFile || !present && !c.missed(name, files) || present && Whole(digests, name, data)
	})
}

// unrecorded lists the files that look whole and have no digest yet, as in a folder of the first release.
func (c credentialFiles) unrecorded(files map[string][]byte) []string {
	digests := c.folder.Facts().Digests
	return slices.DeleteFunc(credentialNames(files), func(name string) bool {
		return !state.HasDigest(name) || digests[name] != nil || !wellFormed(name, files[name])
	})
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
		hint := "put a copy back if you have one; `snowiz rebuild " + c.folder.Name + "` would make a new cluster"
		switch {
		case !c.answers.IsOpenShift() && strings.HasSuffix(name, state.Kubeconfig):
			continue // a later step copies it from the node again
		case path.Dir(name) == state.SecretsDir:
			hint = "give " + path.Base(name) + " again in the answers"
		case !strings.HasPrefix(name, state.BuildsDir+"/"):
			hint = "put a copy back if you have one; once the file is deleted, a run makes a new one"
		}
		if c.acceptable(name, files) && files[name] != nil {
			hint += "; if you changed it yourself, run once with --skip-check " + credentialsCheck
		}
		warnings = append(warnings, engine.Warning{Text: c.folder.Path(name) + " is missing or damaged", Hint: hint})
	}
	return warnings
}

// acceptable reports whether a file's damage could be a change that the user meant.
func (c credentialFiles) acceptable(name string, files map[string][]byte) bool {
	if data, present := files[name]; present {
		return usable(name, data)
	}
	return !slices.Contains(c.required(), name)
}

// usable is wellFormed for a file that the user may have written, whose password can be any text.
func usable(name string, data []byte) bool {
	if name == state.RegistryPassword || strings.HasSuffix(name, state.Password) {
		name = ""
	}
	return wellFormed(name, data)
}

// credentialNames picks, in order, the files whose damage matters. The answers are
// the user's to edit, and an empty known_hosts only awaits the first contact.
func credentialNames(files map[string][]byte) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool {
		return name == state.AnswersFile || !state.HasDigest(name) && (!strings.HasSuffix(name, state.KnownHosts) || len(files[name]) == 0)
	})
}
