//go:build integration

package integration

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"snowiz/internal/kube"
	"snowiz/internal/wire"
)

var certificateFailure = regexp.MustCompile(`x509|tls:|certificate`)

// requestAggregatedAPI sends one request through the aggregated API.
func (s *securedNode) requestAggregatedAPI(t *testing.T) func(context.Context) error {
	t.Helper()
	found, _ := filepath.Glob(s.file("builds/*/auth/kubeconfig"))
	if len(found) != 1 {
		t.Fatalf("the kubeconfig is one of %q", found)
	}
	kubeconfig, err := os.ReadFile(found[0])
	if err != nil {
		t.Fatal(err)
	}
	client, err := kube.Connect(wire.System().At(netip.MustParseAddr(nodeIP)), kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	return func(ctx context.Context) error { return client.ProbeAggregatedAPI(ctx, "toys.test", "v1") }
}

// underTraffic runs work while requests go through the aggregated API without a break.
func (s *securedNode) underTraffic(t *testing.T, work func()) {
	ask := s.requestAggregatedAPI(t)
	ctx, stop := context.WithCancel(t.Context())
	var answered int
	var refused, other []error
	var sender sync.WaitGroup
	sender.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			one, cancel := context.WithTimeout(ctx, 5*time.Second)
			switch err := ask(one); {
			case err == nil:
				answered++
			case certificateFailure.MatchString(err.Error()):
				refused = append(refused, err)
			case ctx.Err() == nil:
				other = append(other, err)
			}
			cancel()
		}
	})
	defer func() {
		stop()
		sender.Wait()
		t.Logf("%d requests were answered, %d failed on a certificate and %d otherwise %v", answered, len(refused), len(other), other[:min(len(other), 3)])
		if len(refused) > 0 || answered <= len(other) {
			t.Errorf("the aggregated API did not keep working: %v", refused[:min(len(refused), 3)])
		}
	}()
	work()
}

func (s *securedNode) rotateCertificates(t *testing.T) {
	ca, before := s.read(t, "pki/ca.crt"), s.caHashes(t)
	s.underTraffic(t, func() { s.Snowiz(t, "certs", "rotate") })
	if !bytes.Equal(ca, s.read(t, "pki/ca.crt")) {
		t.Error("the CA changed")
	}
	if after := s.caHashes(t); slices.ContainsFunc(after, func(hash string) bool { return slices.Contains(before, hash) }) {
		t.Errorf("not every workload rolled: %q became %q", before, after)
	}
}

func (s *securedNode) rotateCA(t *testing.T) {
	old := s.read(t, "pki/ca.crt")
	s.underTraffic(t, func() { s.Snowiz(t, "certs", "rotate", "--ca") })
	s.expectReplaced(t, old)
	s.runPushedImage(t)
	s.retired = old
}

// trustRetiredCA causes the failure that underTraffic looks for, and a plain run repairs it.
func (s *securedNode) trustRetiredCA(t *testing.T) {
	s.Run(t, `kubectl patch apiservice v1.toys.test -p '{"spec": {"caBundle": "`+base64.StdEncoding.EncodeToString(s.retired)+`"}}'`)
	ask := s.requestAggregatedAPI(t)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := ask(t.Context())
		if err != nil && certificateFailure.MatchString(err.Error()) {
			break
		}
		if time.Now().After(deadline) {
			t.Fatalf("a request under the old CA: %v", err)
		}
	}
	hashes := s.caHashes(t)
	s.Snowiz(t, "--non-interactive", s.answers)
	if err := ask(t.Context()); err != nil || !slices.Equal(hashes, s.caHashes(t)) {
		t.Errorf("mending the caBundle must work and roll no pod: %v", err)
	}
}

// expectReplaced checks that one new CA, and no other, is trusted everywhere.
func (s *securedNode) expectReplaced(t *testing.T, old []byte) {
	t.Helper()
	ca := s.read(t, "pki/ca.crt")
	if bytes.Equal(ca, old) || bytes.Count(ca, []byte("BEGIN")) != 1 {
		t.Fatalf("the CA file is not one new CA:\n%s", ca)
	}
	for _, place := range []string{
		"kubectl get apiservice v1.toys.test -o jsonpath={.spec.caBundle} | base64 -d",
		`kubectl -n toys get secret toys-tls -o 'jsonpath={.data.ca\.crt}' | base64 -d`,
		"cat /etc/containerd/certs.d/" + registryHostname + ":30500/ca.crt",
	} {
		if got := s.Run(t, place); got != string(bytes.TrimSpace(ca)) {
			t.Errorf("%s gives:\n%s", place, got)
		}
	}
	if out, err := s.skopeo(t, old, true, "docker://"+pushedImage, "dir:"+t.TempDir()); err == nil || !strings.Contains(out, "x509") {
		t.Errorf("a pull under the old CA: %v\n%s", err, out)
	}
	if out, err := s.skopeo(t, ca, true, "docker://"+pushedImage, "dir:"+t.TempDir()); err != nil {
		t.Errorf("a pull under the new CA: %v\n%s", err, out)
	}
}

// killAt runs snowiz, and kills it once it has printed each of the texts in turn.
func (s *securedNode) killAt(t *testing.T, texts []string, args ...string) {
	t.Helper()
	cmd := s.Command(t.Context(), append(args, "--output", "json")...)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	for lines := bufio.NewScanner(out); len(texts) > 0 && lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
		if strings.Contains(lines.Text(), texts[0]) {
			texts = texts[1:]
		}
	}
	_ = cmd.Process.Kill()
	if err := cmd.Wait(); err == nil || len(texts) > 0 {
		t.Fatalf("snowiz ended (%v) before it said %q:\n%s", err, texts, &said)
	}
}

func (s *securedNode) rotateAndKill(t *testing.T) {
	old := s.read(t, "pki/ca.crt")
	var signer []byte
	s.underTraffic(t, func() {
		for i, texts := range [][]string{
			{"make a new CA"},
			{"Trust both CAs", "roll the pods of the DaemonSet"},
			{"Reissue", "write the Secret registry/"},
			{"Reissue", "roll the pods of the Deployment"},
			{"Verify what is served"},
			{"Drop the old CA", "write the Secret registry/"},
			{"set the CA of the APIService"},
		} {
			s.killAt(t, texts, "certs", "rotate", "--ca")
			if i == 1 {
				signer = s.read(t, "pki/signer.pem")
			}
		}
		s.Snowiz(t, "--non-interactive", s.answers) // a plain run finishes it too
	})
	if !bytes.Equal(signer, s.read(t, "pki/signer.pem")) {
		t.Error("a resumed rotation made yet another CA")
	}
	s.expectReplaced(t, old)
}

func (s *securedNode) rotateWithStalePod(t *testing.T) {
	old := s.read(t, "pki/ca.crt")
	s.applyAnswers(t, strings.NewReplacer("deployments: [api]", "", "daemonSets: [agent]", "", "statefulSets: [store]", "").Replace(toysAnswers))
	s.underTraffic(t, func() {
		s.killAt(t, []string{"still serves a certificate of the old CA"}, "certs", "rotate", "--ca")
		if ca := s.read(t, "pki/ca.crt"); !bytes.Contains(ca, old) {
			t.Errorf("the old CA was dropped:\n%s", ca)
		}
		s.applyAnswers(t, registryAnswers+toysAnswers)
	})
	s.expectReplaced(t, old)
}
