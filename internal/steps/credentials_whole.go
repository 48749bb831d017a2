package steps

import (
	"bytes"
	"strings"

	"snowiz/internal/state"
)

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
