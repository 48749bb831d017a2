package proof

import (
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// labSecrets names the lab's file for each answer that is a credential. Their
// contents are random, which makes them the markers.
func labSecrets() map[string]string {
	return map[string]string{
		"cluster.pullSecret": "pull-secret.json", "proxmox.tokenSecret": "proxmox-token",
		"dns.local.key": "opnsense-key", "dns.local.secret": "opnsense-secret", "dns.public.key": "dme-key", "dns.public.secret": "dme-secret",
	}
}

func (s *subject) labSecret(key string) string {
	return strings.TrimSpace(string(s.read(filepath.Join(s.Dir(), "secrets", labSecrets()[key]))))
}

func (s *subject) learn(what, secret string) {
	for _, form := range []string{secret, url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte(secret))} {
		s.secrets[form] = what
	}
}

func (s *subject) learnLabSecrets() {
	for key := range labSecrets() {
		s.learn(key, s.labSecret(key))
	}
	for _, name := range []string{"pihole-password", "adguard-password", "cloudflare-token"} {
		s.learn(name, strings.TrimSpace(string(s.read(filepath.Join(s.Dir(), "secrets", name)))))
	}
	s.learn("the TSIG secret", strings.Split(string(s.read(filepath.Join(s.Dir(), "secrets", "tsig.key"))), `"`)[3])
	s.learn("OPNsense's login", s.labSecret("dns.local.key")+":"+s.labSecret("dns.local.secret"))
	var pull struct {
		Auths map[string]struct{ Auth []byte }
	}
	s.Check(json.Unmarshal([]byte(s.labSecret("cluster.pullSecret")), &pull))
	login := string(pull.Auths["quay.io"].Auth)
	_, password, _ := strings.Cut(login, ":")
	s.learn("the pull secret's login", login)
	s.learn("the pull secret's password", password)
}

// learnCredentials adds what the install has made so far.
func (s *subject) learnCredentials() {
	made := func(pattern string) []string { return slices.DeleteFunc(s.glob(s.clusterDir(), pattern), s.isDamaged) }
	for _, path := range made("builds/*/auth/kubeadmin-password") {
		s.learn("the kubeadmin password", strings.TrimSpace(string(s.read(path))))
	}
	for _, path := range made("builds/*/auth/kubeconfig") {
		for _, access := range s.parseKubeconfig(s.read(path)) {
			s.learnKey("the admin's key", access.key)
		}
	}
	for _, path := range made(state.BuildFile("*", state.BootstrapToken)) {
		_, private, _ := strings.Cut(strings.TrimSpace(string(s.read(path))), ".")
		s.learn("the bootstrap token", private)
	}
	for _, path := range made(state.BuildFile("*", state.SSHKey)) {
		s.learnKey("the VM's SSH key", s.read(path))
	}
	for _, path := range made(state.RegistryPassword) {
		s.learn("the registry's password", strings.TrimSpace(string(s.read(path))))
	}
	for _, path := range made(state.BuildFile("*", state.UserPassword("*"))) {
		s.learn("a user's password", strings.TrimSpace(string(s.read(path))))
	}
	for _, path := range slices.Concat(made(state.ACMEAccount(answers.LetsEncrypt)), made(state.ACMECertificate(answers.LetsEncrypt, cluster+"."+world.Domain))) {
		s.learnKey("a key for ACME", s.read(path))
	}
	for _, path := range made(state.SignerFile) {
		s.learnKey("the CA's key", s.read(path))
	}
}

// learnKey adds a PEM key whole, and a line of it that is past its fixed beginning.
func (s *subject) learnKey(what string, pem []byte) {
	_, key, _ := strings.Cut(string(pem), "PRIVATE KEY-----")
	s.learn(what, string(pem))
	s.learn(what, strings.Split(key, "\n")[2])
}

// secretsIn describes the secrets that text holds.
func (s *subject) secretsIn(text string) []string {
	var found []string
	for secret, what := range s.secrets {
		if strings.Contains(text, secret) {
			found = append(found, what)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(found)))
}

func (s *subject) hides(place, text string) {
	s.T.Helper()
	if found := s.secretsIn(text); found != nil {
		s.T.Errorf("%s holds %s:\n%s", place, strings.Join(found, ", "), text)
	}
}

// keepsSecrets looks through all that a run showed, and all that lies in the home folder.
func (s *subject) keepsSecrets(r run) {
	s.T.Helper()
	s.learnCredentials()
	asked := slices.Contains(r.Args, "credentials") || slices.Contains(r.Args, "kubeconfig") && !slices.Contains(r.Args, "--merge")
	if !asked {
		s.hides("the standard output of "+strings.Join(r.Args, " "), r.Stdout)
	}
	s.hides("the standard error of "+strings.Join(r.Args, " "), r.Stderr)
	s.hides("a child's command line", strings.Join(r.children, ""))
	for _, name := range []string{"events.jsonl", "state.json", "answers.yaml", "lock"} {
		for _, path := range s.glob(s.clusterDir(), name) {
			s.hides(name, string(s.read(path)))
		}
	}
	s.Check(filepath.WalkDir(s.Home, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err != nil || info.Mode()&0o077 == 0 {
			return err
		}
		data, err := os.ReadFile(path)
		if found := s.secretsIn(string(data)); found != nil {
			s.T.Errorf("%s has the mode %s, and holds %s", path, info.Mode(), strings.Join(found, ", "))
		}
		return err
	}))
}
