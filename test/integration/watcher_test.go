//go:build integration

package integration

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/proc"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// bootedInstall returns an install that has booted, and whose node is the control
// plane. Its installer and Proxmox are out of reach: the API alone must decide.
func bootedInstall(t *testing.T, cp *controlPlane) *steps.Runbook {
	folder, err := state.Store{Root: t.TempDir()}.Open("sno", "a test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	err = errors.Join(folder.WriteFile(state.BuildFile("b", state.Kubeconfig), cp.Kubeconfig),
		folder.Update(func(f *state.Facts) { f.Seal.Build, f.VM.ID = "b", 100 }))
	if err != nil {
		t.Fatal(err)
	}
	a := &answers.Answers{}
	a.Node.Address, a.Proxmox.URL, a.Install.StallTimeout = netip.MustParsePrefix("192.0.2.50/24"), "https://pve.lab.example:8006", 2*time.Minute
	pace := cluster.RealPace()
	pace.Watch, pace.Stable = 100*time.Millisecond, 200*time.Millisecond
	return steps.New(&cluster.Cluster{Answers: a, State: folder, World: cluster.World{
		Pace: pace,
		Run:  func(context.Context, proc.Command) error { return errors.New("there is no installer") },
		Net: wire.Network{Timeout: time.Minute, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
			if address != "192.0.2.50:6443" && address != "192.0.2.50:"+cp.port {
				return nil, syscall.ECONNREFUSED
			}
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+cp.port)
		}},
	}})
}

func testWatcher(t *testing.T, cp *controlPlane) {
	in := bootedInstall(t, cp)
	list := in.Steps(nil)
	install := list[slices.IndexFunc(list, func(s engine.Step) bool { return s.ID == stepid.Install })]

	said, ended := make(chan string, 1000), make(chan error, 1)
	stream := engine.NewStream(func(s string) string { return s }, func(e engine.Event) {
		if e.Kind == engine.KindProgress {
			said <- fmt.Sprintf("%d/%d %s", e.Done, e.Total, e.Text)
		}
	})
	go func() { ended <- install.Apply(t.Context(), stream.Reporter(install.ID)) }()
	expect := func(text string) {
		t.Helper()
		for {
			select {
			case line := <-said:
				if line == text {
					return
				}
			case err := <-ended:
				t.Fatalf("the watch ended (%v) before it said %q", err, text)
			}
		}
	}

	const began, completed = "2026-01-02T03:00:00Z", "2026-01-02T03:45:00Z"
	update := func(state, version, end string) string {
		return fmt.Sprintf(`{state: %s, version: %s, image: registry.example/release, verified: false, startedTime: %q, completionTime: %s}`, state, version, began, end)
	}
	setHistory := func(updates ...string) {
		cp.SetStatus(t, "config.openshift.io/v1", "ClusterVersion", "version", fmt.Sprintf(`{ desired: {version: 4.20.33, image: registry.example/release}, observedGeneration: 1, versionHash: x, availableUpdates: null,
  conditions: [{type: Available, status: "True", lastTransitionTime: %q}], history: [%s]}`, began, strings.Join(updates, ", ")))
	}
	cp.Apply(t, "{apiVersion: config.openshift.io/v1, kind: ClusterVersion, metadata: {name: version}, spec: {clusterID: 8d5c7e0a-3b1f-4c62-9a47-52f0d6e1b9c3}}")
	cp.SetOperator(t, "console")
	cp.SetOperator(t, "etcd", "Available")
	expect("1/2 Waiting for console")
	// Neither healthy operators nor an available version is success.
	setHistory(update("Partial", "4.20.33", "null"))
	cp.SetOperator(t, "console", "Available")
	expect("2/2 Waiting for the cluster to report its version complete")

	// Nor is a complete version, while an operator still rolls out.
	cp.SetOperator(t, "etcd", "Available", "Progressing")
	setHistory(update("Partial", "4.20.34", "null"), update("Completed", "4.20.33", `"`+completed+`"`))
	expect("1/2 Waiting for etcd to settle")
	version, err := cp.Client.ClusterVersion(t.Context())
	if err != nil || version.InstalledAt().Format(time.RFC3339) != completed || version.Status.Desired.Version != "4.20.33" || !in.State.Facts().Completed.IsZero() {
		t.Errorf("read %+v (%v), with the install complete at %s", version, err, in.State.Facts().Completed)
	}
	cp.SetOperator(t, "etcd", "Available")
	if err := <-ended; err != nil || in.State.Facts().Completed.IsZero() {
		t.Errorf("the watch ended with %v", err)
	}
	if writes := cp.Writes(t); writes > 0 {
		t.Errorf("watching made %d writes", writes)
	}
}

func TestNodeCareOnRealAPIServer(t *testing.T) {
	cp := startControlPlane(t)
	t.Run("only the node's own CSRs are approved", func(t *testing.T) { testApproval(t, cp) })
	t.Run("a drain respects a budget", func(t *testing.T) { testDrain(t, cp) })
	t.Run("an upgrade is acknowledged", func(t *testing.T) { testAcknowledgements(t, cp) })
}

func testApproval(t *testing.T, cp *controlPlane) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	const client, serving = "kube-apiserver-client-kubelet", "kubelet-serving"
	const bootstrapper = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
	for _, c := range []struct{ name, signer, asker, node, address string }{
		{"own-client", client, bootstrapper, "sno", ""},
		{"own-serving", serving, "system:node:sno", "sno", "192.0.2.50"},
		{"other-node", client, bootstrapper, "other", ""},
		{"other-asker", client, "mallory", "sno", ""},
		{"other-address", serving, "system:node:sno", "sno", "192.0.2.1"},
		{"other-signer", "kube-apiserver-client", bootstrapper, "sno", ""},
	} {
		request := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:node:" + c.node, Organization: []string{"system:nodes"}}}
		if c.address != "" {
			request.DNSNames, request.IPAddresses = []string{c.node}, []net.IP{net.ParseIP(c.address)}
		}
		der, _ := x509.CreateCertificateRequest(rand.Reader, request, key)
		cp.Kubectl(t, fmt.Sprintf("{apiVersion: certificates.k8s.io/v1, kind: CertificateSigningRequest, metadata: {name: %s}, spec: {signerName: kubernetes.io/%s, usages: [digital signature], request: %s}}",
			c.name, c.signer, base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}))),
			"create", "--validate=false", "--as", c.asker, "--as-group", "system:masters", "-f", "-")
	}
	kubelet := kube.Kubelet{Name: "sno", Address: netip.MustParseAddr("192.0.2.50")}
	for _, want := range [][]string{{"own-client", "own-serving"}, nil} {
		if got, err := cp.Client.ApprovePending(t.Context(), kubelet); err != nil || !slices.Equal(got, want) {
			t.Errorf("approved %v (%v), want %v", got, err, want)
		}
	}
	if listing := cp.Kubectl(t, "", "get", "csr"); strings.Count(listing, "Approved") != 2 {
		t.Errorf("the server says:\n%s", listing)
	}
}
