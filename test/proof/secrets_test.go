package proof

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"snowiz/internal/lab/world"
)

// Every run of this package is searched for secrets. These tests add the ways
// of giving one, the commands that no trial runs, and failures that quote one.

// give passes each credential in one form, and adds a proxy with a password.
func (s *subject) give(form string) {
	s.T.Helper()
	given := map[string]string{}
	for key := range labSecrets() {
		given[key] = s.labSecret(key)
	}
	for _, key := range []string{"proxy.http", "proxy.https"} {
		password := rand.Text()
		s.learn(key+"'s password", password)
		given[key] = "http://snowiz:" + password + "@proxy.lab.example:3128"
	}
	for key, text := range given {
		name := strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
		switch form {
		case "env":
			s.Env = append(s.Env, name+"="+text)
			text = "env:" + name
		case "file":
			s.Check(os.WriteFile(filepath.Join(s.Home, name), []byte(text), 0o600))
			text = "file:" + filepath.Join(s.Home, name)
		}
		s.Answer(key, text)
	}
}

func (s *subject) bundleHides() {
	s.T.Helper()
	s.run("logs", "--bundle=bundle.tar.gz").Exits(0)
	if len(s.bundleFiles()["snowiz-sno/events.log"]) == 0 {
		s.T.Error("the bundle has no log")
	}
}

// bundleFiles returns the files of the last bundle, and searches them for secrets.
func (s *subject) bundleFiles() map[string][]byte {
	s.T.Helper()
	stream, err := gzip.NewReader(bytes.NewReader(s.read(filepath.Join(s.Home, "bundle.tar.gz"))))
	s.Check(err)
	files := s.untar(stream)
	for name, data := range files {
		s.hides("the bundle's "+name, string(data))
		if regexp.MustCompile(`"keyDigest": "\w`).Match(data) {
			s.T.Errorf("the bundle's %s has the digest of a DNS password", name)
		}
	}
	return files
}

func TestNoSecretShows(t *testing.T) {
	t.Parallel()
	for form, output := range map[string]string{"file": "plain", "env": "json", "literal": "plain"} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t)
			s.give(form)
			s.Flags = append(s.Flags, "--output="+output)
			s.run("render", s.AnswersPath(), "--dir=rendered").Exits(0)
			if s.secretsIn(string(s.read(filepath.Join(s.Home, "rendered", "install-config.yaml")))) == nil {
				t.Fatal("the search finds no marker where there must be one")
			}
			// An install that takes a moment lets the installer get as far as printing the password.
			if r := s.run(append(s.args(install), "--demo-time=1s")...).succeeds(); len(r.children) == 0 {
				t.Error("no child's arguments were seen")
			}
			for _, command := range [][]string{{"validate", s.AnswersPath()}, {"plan", s.AnswersPath()}, {"status"}, {"list"}, {"logs"}} {
				s.run(append(command, "--output=plain")...).Exits(0)
				s.run(append(command, "--output=json")...).Exits(0)
			}
			if s.secretsIn(s.run("credentials").succeeds().Stdout) == nil {
				t.Error("credentials shows no password")
			}
			s.run("kubeconfig", "--merge").Exits(0)
			s.bundleHides()
			s.run("restore", s.backupDir(), "--state-dir=elsewhere").Exits(0)
			s.run(s.args(destroy)...).Exits(0)
		})
	}
}

func TestNoSecretShowsInAFailure(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		spoil func(*subject)
		code  int
		says  string
	}{
		"the installer echoes the pull secret": {
			func(s *subject) { s.Stage(func(w *world.World) { w.Mirror.EchoPullSecret = true }) }, 1, "pullSecret: Invalid value",
		},
		"every login is refused": {func(s *subject) {
			s.Stage(func(w *world.World) {
				w.Proxmox.Token.SecretHash, w.OPNsense.KeyHash, w.DME.KeyHash, w.Mirror.PullAuthHash = "other", "other", "other", "other"
			})
		}, 3, "401"},
		"secrets are malformed": {func(s *subject) {
			s.Answer("cluster.pullSecret", strings.TrimSuffix(s.labSecret("cluster.pullSecret"), "}"), "proxmox.tokenSecret", "a\n"+s.labSecret("proxmox.tokenSecret"),
				"proxy.http", "http://snowiz:"+s.labSecret("dns.local.secret")+"@[proxy")
		}, 2, "cluster.pullSecret"},
		"the file breaks off in a secret": {func(s *subject) {
			s.Check(os.WriteFile(s.AnswersPath(), []byte("cluster:\n  pullSecret: \""+s.labSecret("cluster.pullSecret")+"\n"), 0o600))
		}, 2, "answers.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSubject(t)
			s.give("literal")
			c.spoil(s)
			for _, output := range []string{"--output=plain", "--output=json"} {
				s.run(append(s.args(install), output)...).Exits(c.code).Says(c.says)
			}
			if c.code != 2 {
				s.bundleHides()
			}
		})
	}
}
