package cluster

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"snowiz/internal/kube"
	"snowiz/internal/state"
)

var (
	kubeadminPassword = regexp.MustCompile(`^\w{5}(-\w{5}){3}\s*$`)
	bootstrapToken    = regexp.MustCompile(`^[a-z0-9]{6}\.[a-z0-9]{16}\s*$`)
)

// wholeKubeconfig stands for the digests and the content last found to fit. A run asks a dozen times, and parsing is slow.
var wholeKubeconfig atomic.Pointer[string]

// Whole reports whether a file of a cluster's folder is undamaged: by its digest
// or, if it has none, by its format.
func Whole(digests state.Digests, name string, data []byte) bool {
	switch {
	case digests[name] == nil:
		return WellFormed(name, data)
	case strings.HasSuffix(name, state.Kubeconfig): // the digest is only that of its login
		judged := fmt.Sprintf("%s %x", digests[name], sha256.Sum256(data))
		if last := wholeKubeconfig.Load(); last != nil && *last == judged {
			return true
		}
		whole := digests.Match(name, data) && WellFormed(name, data)
		if whole {
			wholeKubeconfig.Store(&judged)
		}
		return whole
	}
	return digests.Match(name, data)
}

// WellFormed reports whether a file is, as far as its format tells, neither empty nor cut short.
func WellFormed(name string, data []byte) bool {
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
	case name == state.RegistryPassword, state.IsUserPassword(name), strings.HasSuffix(name, state.KnownHosts), strings.HasSuffix(name, state.SSHPublicKey):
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

// minKubeadminPassword is the length below which OpenShift refuses kubeadmin's password.
const minKubeadminPassword = 23

// Usable is WellFormed for a file that the user may have written, with a password of their own choice.
func Usable(name string, data []byte) bool {
	switch {
	case strings.HasSuffix(name, state.Password):
		return len(bytes.TrimSpace(data)) >= minKubeadminPassword && WellFormed("", data)
	case name == state.RegistryPassword, state.IsUserPassword(name):
		return WellFormed("", data)
	}
	return WellFormed(name, data)
}
