package answers

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"io/fs"
	"strings"
	"testing"

	"filippo.io/age"
	"golang.org/x/crypto/ssh"
)

func TestBackupRecipients(t *testing.T) {
	authorized := func(key any) string {
		public, err := ssh.NewPublicKey(key)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
	}
	edKey, _, _ := ed25519.GenerateKey(nil)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	identity, _ := age.GenerateX25519Identity()
	hybrid, _ := age.GenerateHybridIdentity()
	sshKey, ageKey := authorized(edKey), identity.Recipient().String()
	files := map[string]string{"/home/me/id.pub": sshKey + " me@desk\n", "/team.txt": "# ops\n" + ageKey + "\n" + sshKey + "\n", "/key.txt": "# public key: " + ageKey + "\n" + identity.String()}
	sources := Sources{Home: "/home/me", ReadFile: func(path string) ([]byte, error) {
		if text, ok := files[path]; ok {
			return []byte(text), nil
		}
		return nil, fs.ErrNotExist
	}}
	for _, c := range []struct {
		text    string
		keys    int
		problem string
	}{
		{ageKey, 1, ""},
		{sshKey + " me, at home, " + ageKey + ", file:~/id.pub", 3, ""},
		{ageKey + "," + sshKey, 2, ""},
		{"/team.txt", 2, ""},
		{"file:/gone.pub", 0, "cannot read"},
		{ageKey + ", file:/gone.pub", 0, "cannot read"},
		{identity.String(), 0, "private key"},
		{"file:/key.txt", 0, "private key"},
		{ageKey[:40], 0, "not a whole age public key"},
		{sshKey[:40], 0, "not a whole public key"},
		{authorized(&ecKey.PublicKey), 0, "ecdsa-sha2-nistp256"},
		{ageKey + ", " + hybrid.Recipient().String(), 2, "post-quantum"},
	} {
		draft := NewDraft()
		draft.Set("backup.dir", "/backup")
		draft.Set("backup.recipients", c.text)
		a, problems := draft.Resolve(sources)
		said := ""
		for _, p := range problems.For("backup.recipients") {
			said += p.Text
		}
		if !a.Backup.Encrypted || len(a.Backup.Recipients) != c.keys || !strings.Contains(said, c.problem) || (said == "") != (c.problem == "") || strings.Contains(said, identity.String()[16:]) {
			t.Errorf("%.60s gives %d keys and %q, want %d and %q", c.text, len(a.Backup.Recipients), said, c.keys, c.problem)
		}
	}
}
