//go:build integration

package integration

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"snowiz/internal/engine"
	"snowiz/internal/lab/certs"
)

const bindAnswers = `
cluster: {name: %s, baseDomain: lab.test, distribution: okd, version: "4.20"}
node: {address: 192.0.2.50/24, gateway: 192.0.2.1, nameservers: [192.0.2.13]}
proxmox: {url: "https://192.0.2.10:8006", tokenID: "snowiz@pve!none", tokenSecret: never-sent, node: pve1, storage: local-lvm, isoStorage: local, bridge: vmbr0}
dns:
  local: {provider: rfc2136, server: ns.lab.test, key: "file:snowiz.key"}
  public: {provider: rfc2136, server: 192.0.2.13, key: "file:snowiz.key"}
tls: {issuer: acme, acme: {acceptTerms: true, directory: "https://127.0.0.1:14000/dir", ca: pebble.crt}}
`

// TestBindAndACME has the built snowiz write to a real BIND, and order from a real Pebble.
func TestBindAndACME(t *testing.T) {
	dir := os.Getenv("BIND_DIR")
	if dir == "" {
		dir = t.TempDir()
		runProgram(t, "go", "build", "-o", dir, "snowiz/cmd/snowiz")
		inside := exec.CommandContext(t.Context(), "./bind.sh", dir, os.Args[0], "-test.v", "-test.run=^TestBindAndACME$")
		inside.Stdout, inside.Stderr = t.Output(), t.Output()
		noError(t, inside.Run())
		return
	}
	w, file := workstation{dir}, filepath.Join(dir, "answers.yaml")
	only := func(steps string) []string { return []string{"--non-interactive", file, "--only=" + steps} }
	const theirs, challenge = "somebody else's", "_acme-challenge.apps.sno.lab.test"

	noError(t, os.WriteFile(file, fmt.Appendf(nil, bindAnswers, "other"), 0o600))
	events, _, err := w.run(t, func(engine.Event) bool { return false }, only("local-dns")...)
	if err == nil || err.Error() != "exit status 3" {
		t.Errorf("outside the grant, it ended with %v", err)
	}
	mentions(t, fmt.Sprint(events), "grant")

	noError(t, os.WriteFile(file, fmt.Appendf(nil, bindAnswers, "sno"), 0o600))
	w.snowiz(t, only("local-dns")...)
	bindHas(t, dns.TypeA, map[string]string{"api.sno.lab.test": "192.0.2.50", "api-int.sno.lab.test": "192.0.2.50", "a.apps.sno.lab.test": "192.0.2.50"})

	w.killWhen(t, func(e engine.Event) bool { return strings.HasPrefix(e.Text, "add "+challenge) }, only("acme")...)
	if askBind(t, "_acme-challenge.api.sno.lab.test", dns.TypeTXT) == "" {
		t.Fatal("the kill left no challenge")
	}
	w.snowiz(t, only("acme")...)
	bindHas(t, dns.TypeTXT, map[string]string{"_acme-challenge.api.sno.lab.test": "", challenge: theirs})
	first := orderedFromPebble(t, dir)
	if w.snowiz(t, only("acme")...); !orderedFromPebble(t, dir).Equal(first) {
		t.Error("a certificate that was not due was replaced")
	}
	time.Sleep(time.Until(first.NotAfter.Add(-9 * time.Second)))
	if w.snowiz(t, only("acme")...); orderedFromPebble(t, dir).Equal(first) {
		t.Error("a certificate that was due was not renewed")
	}

	w.snowiz(t, "destroy", "sno", "--yes")
	bindHas(t, dns.TypeA, map[string]string{"api.sno.lab.test": "", "sno.lab.test": "", "a.apps.sno.lab.test": "", "git.sno.lab.test": "192.0.2.21"})
	bindHas(t, dns.TypeTXT, map[string]string{"_acme-challenge.api.sno.lab.test": "", challenge: theirs})
	orderedFromPebble(t, dir)
}

func askBind(t *testing.T, name string, kind uint16) string {
	return askServer(t, "192.0.2.13:53", name, kind)
}

// askServer returns a server's answers, with none of snowiz's code in between.
func askServer(t *testing.T, server, name string, kind uint16) string {
	t.Helper()
	reply, err := dns.Exchange(new(dns.Msg).SetQuestion(dns.Fqdn(name), kind), server)
	noError(t, err)
	if !slices.Contains([]int{dns.RcodeSuccess, dns.RcodeNameError}, reply.Rcode) {
		return dns.RcodeToString[reply.Rcode]
	}
	var values []string
	for _, rr := range reply.Answer {
		values = append(values, dns.Field(rr, 1))
	}
	return strings.Join(values, " ")
}

func bindHas(t *testing.T, kind uint16, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if have := askBind(t, name, kind); have != value {
			t.Errorf("BIND answers %s with %q, want %q", name, have, value)
		}
	}
}

// orderedFromPebble returns the saved certificate, which must fit its key, lead to Pebble's root and have both names.
func orderedFromPebble(t *testing.T, dir string) *x509.Certificate {
	t.Helper()
	own, err := os.ReadFile(filepath.Join(dir, "pebble.crt"))
	noError(t, err)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: certs.Pool(string(own))}}}
	response, err := client.Get("https://127.0.0.1:15000/roots/0")
	noError(t, err)
	defer response.Body.Close()
	root, err := io.ReadAll(response.Body)
	noError(t, err)
	saved, err := os.ReadFile(onlyFile(t, filepath.Join(dir, "state/clusters/sno/acme/*/sno.lab.test.pem")))
	noError(t, err)
	pair, err := tls.X509KeyPair(saved, saved)
	noError(t, err)
	for _, name := range []string{"api.sno.lab.test", "console.apps.sno.lab.test"} {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: certs.Pool(string(root)), Intermediates: certs.Pool(string(saved)), CurrentTime: pair.Leaf.NotBefore})
		noError(t, err)
	}
	return pair.Leaf
}
