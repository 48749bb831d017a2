package backup

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

func sshPair(t *testing.T, key crypto.Signer, passphrase string) (public string, private []byte) {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	must(t, err)
	line, err := ssh.NewPublicKey(key.Public())
	must(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(line))), pem.EncodeToMemory(block)
}

func TestEveryKindOfKeyOpensItsBackup(t *testing.T) {
	type pair struct {
		public, passphrase string
		private            []byte
	}
	_, edKey, _ := ed25519.GenerateKey(nil)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	classic, _ := age.GenerateX25519Identity()
	hybrid, _ := age.GenerateHybridIdentity()
	scrypt, _ := age.NewScryptRecipient("sesame")
	scrypt.SetWorkFactor(2)
	locked, err := Recipients{keys: []age.Recipient{scrypt}}.encrypt([]byte(classic.String()))
	must(t, err)
	ofSSH := func(key crypto.Signer, passphrase string) pair {
		public, private := sshPair(t, key, passphrase)
		return pair{public, passphrase, private}
	}
	for name, key := range map[string]pair{
		"age":                   {classic.Recipient().String(), "", []byte("# created today\n" + classic.String() + "\n")},
		"age, post-quantum":     {hybrid.Recipient().String(), "", []byte(hybrid.String())},
		"age with a passphrase": {classic.Recipient().String(), "sesame", locked},
		"RSA":                   ofSSH(rsaKey, ""),
		"ed25519":               ofSSH(edKey, ""),
		"SSH with a passphrase": ofSSH(edKey, "sesame"),
	} {
		to, err := ParseRecipients([]string{key.public})
		must(t, err)
		for _, wrong := range [][]byte{nil, []byte("wrong")} {
			if _, err := ParseIdentities(key.private, wrong); errors.Is(err, ErrPassphrase) != (key.passphrase != "") {
				t.Errorf("%s with the passphrase %q: %v", name, wrong, err)
			}
		}
		identities, err := ParseIdentities(key.private, []byte(key.passphrase))
		must(t, err)
		if _, err := saved(t, snapshot("p"), to).Open(identities); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileThatIsNoKeyIsNamedAndNotQuoted(t *testing.T) {
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	_, edKey, _ := ed25519.GenerateKey(nil)
	identity, _ := age.GenerateX25519Identity()
	_, ec := sshPair(t, ecKey, "")
	public, ed := sshPair(t, edKey, "")
	for file, want := range map[string]string{
		public: "public key", identity.Recipient().String(): "public key", string(ec): "ed25519 or RSA", string(ed[:200]): "not a whole",
		identity.String()[:40]: "neither", "": "neither",
	} {
		if _, err := ParseIdentities([]byte(file), nil); err == nil || !strings.Contains(err.Error(), want) || bytes.Contains([]byte(err.Error()), []byte("SECRET")) {
			t.Errorf("%.20q gives %v, want %q", file, err, want)
		}
	}
}

func TestOrderAndCommentsDoNotChangeTheRecipients(t *testing.T) {
	_, key, _ := ed25519.GenerateKey(nil)
	identity, _ := age.GenerateX25519Identity()
	public, _ := sshPair(t, key, "")
	one, err := ParseRecipients([]string{public + " me@desk", identity.Recipient().String()})
	must(t, err)
	other, err := ParseRecipients([]string{identity.Recipient().String(), public + " me@laptop", public})
	must(t, err)
	if !slices.Equal(one.Fingerprints, other.Fingerprints) || len(other.keys) != 2 {
		t.Errorf("%q and %q", one.Fingerprints, other.Fingerprints)
	}
}
