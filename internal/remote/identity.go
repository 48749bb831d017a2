package remote

import (
	"crypto/ed25519"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// NewKey returns a private key in OpenSSH's format, and its authorized_keys line.
func NewKey(comment string) (private, public []byte, err error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, comment)
	if err != nil {
		return nil, nil, err
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		return nil, nil, err
	}
	line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	return pem.EncodeToMemory(block), []byte(line + " " + comment + "\n"), nil
}

// Identity is a key and a list of known hosts that belong to one machine.
type Identity struct {
	KeyFile, KnownHosts string
	// FirstContact accepts and records the host's key if KnownHosts has none.
	FirstContact bool
}

// Options returns the arguments that make ssh use this identity, and nothing of
// the user's: their known hosts would refuse every rebuilt machine.
func (id Identity) Options() []string {
	checking := "yes"
	if id.FirstContact {
		checking = "accept-new"
	}
	return []string{
		"-F", "/dev/null", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none", "-o", pathOption("IdentityFile", id.KeyFile),
		"-o", pathOption("UserKnownHostsFile", id.KnownHosts), "-o", "GlobalKnownHostsFile=/dev/null",
		"-o", "StrictHostKeyChecking=" + checking, "-o", "UpdateHostKeys=no",
	}
}

// pathOption keeps ssh from splitting a path at spaces or expanding its % signs.
func pathOption(name, path string) string {
	return name + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}

// KnownHosts returns the arguments that make ssh keep a machine's host key in a file of its own, from the first contact on.
func KnownHosts(file string) []string {
	return []string{"-o", pathOption("UserKnownHostsFile", file), "-o", "StrictHostKeyChecking=accept-new"}
}
