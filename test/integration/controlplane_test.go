//go:build integration

package integration

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/wire"
)

// controlPlaneName is the API's name in the kubeconfig. It is never resolved.
const controlPlaneName = "api.sno.lab.example"

// controlPlane is a real etcd and kube-apiserver on loopback.
// No controller runs, so a test simulates the ones that it needs.
type controlPlane struct {
	// Kubeconfig names controlPlaneName, so dial it through Network.At(127.0.0.1).
	Kubeconfig []byte
	Client     *kube.Client

	dir, port string
	operators map[string]bool // the ClusterOperators that exist
}

func startControlPlane(t *testing.T) *controlPlane {
	t.Helper()
	ports := unusedPorts(t, 3)
	cp := &controlPlane{dir: t.TempDir(), port: ports[0], operators: map[string]bool{}}
	cert, key := controlPlaneCertificate(t)
	cp.Kubeconfig = fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: admin
clusters: [{name: sno, cluster: {server: "https://%s:%s", certificate-authority-data: %s}}]
users: [{name: admin, user: {client-certificate-data: %[3]s, client-key-data: %[4]s}}]
contexts: [{name: admin, context: {cluster: sno, user: admin}}]
`, controlPlaneName, cp.port, base64.StdEncoding.EncodeToString(cert), base64.StdEncoding.EncodeToString(key))
	for name, content := range map[string]string{
		"tls.crt": string(cert), "tls.key": string(key), "kubeconfig": string(cp.Kubeconfig), "own.pem": string(cert) + string(key), "sni.pem": string(cert) + string(key),
		"audit.yaml": `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{level: Metadata, users: [admin], verbs: [create, update, patch, delete, deletecollection]}]`,
	} {
		if err := os.WriteFile(filepath.Join(cp.dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	etcd := "http://127.0.0.1:" + ports[1]
	cp.start(t, "etcd", "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://127.0.0.1:"+ports[2])
	cp.start(t, "kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--secure-port="+cp.port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=172.30.0.0/24",
		"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--client-ca-file=tls.crt", "--authorization-mode=RBAC", "--allow-privileged",
		"--tls-sni-cert-key=sni.pem,sni.pem:"+controlPlaneName,
		"--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key", "--service-account-issuer=https://"+controlPlaneName,
		"--audit-policy-file=audit.yaml", "--audit-log-path=audit.log",
		"--enable-aggregator-routing") // with no endpoints, the aggregator then dials no Service address

	var err error
	if cp.Client, err = kube.ConnectWithInternalName(wire.System().At(netip.MustParseAddr("127.0.0.1")), cp.Kubeconfig, "api-int.sno.lab.example"); err != nil {
		t.Fatal(err)
	}
	cp.await(t, func(ctx context.Context) error {
		_, err := cp.Client.Raw(ctx, "/readyz")
		return err
	})
	return cp
}

func unusedPorts(t *testing.T, n int) (ports []string) {
	t.Helper()
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

// controlPlaneCertificate is at once the CA, the server's certificate and the administrator's.
// snowiz takes a kubeconfig without a client certificate for damaged.
func controlPlaneCertificate(t *testing.T) (certPEM, keyPEM []byte) {
	t.Helper()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{controlPlaneName, "api-int.sno.lab.example", "*.apps.sno.lab.example"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName, template.Subject.Organization = "admin", []string{"system:masters"}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	der, _ := x509.MarshalECPrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der})
}

func (cp *controlPlane) start(t *testing.T, program string, args ...string) {
	t.Helper()
	var output bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cp.dir, &output, &output
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; `make integration` installs it", err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", program, output.Bytes()[max(0, output.Len()-1000):])
		}
	})
}

func (cp *controlPlane) await(t *testing.T, try func(context.Context) error) {
	t.Helper()
	if err := engine.Wait(t.Context(), nil, engine.Poll{Every: 250 * time.Millisecond, Limit: 3 * time.Minute}, try); err != nil {
		t.Fatal(err)
	}
}

// Kubectl runs kubectl as the administrator, and returns what it printed.
func (cp *controlPlane) Kubectl(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "kubectl",
		append([]string{"--kubeconfig=kubeconfig", "--cache-dir=cache", "--server=https://127.0.0.1:" + cp.port}, args...)...)
	cmd.Dir, cmd.Stdin = cp.dir, strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// Apply creates or changes objects as someone other than snowiz would.
func (cp *controlPlane) Apply(t *testing.T, manifest string) {
	t.Helper()
	cp.Kubectl(t, manifest, "apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-") // the server itself refuses unknown fields in an apply
}

// SetStatus applies YAML as the status of an object that is not in a namespace.
// The server validates it against the schema, so a test cannot invent a field for snowiz to read.
func (cp *controlPlane) SetStatus(t *testing.T, apiVersion, kind, name, status string) {
	t.Helper()
	manifest := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\nstatus: %s", apiVersion, kind, name, status)
	cp.Kubectl(t, manifest, "apply", "--server-side", "--subresource=status", "--validate=false", "-f", "-")
}

// SetOperator gives a ClusterOperator, which it makes if need be, the conditions that hold.
func (cp *controlPlane) SetOperator(t *testing.T, name string, conditions ...string) {
	t.Helper()
	var list []string
	for _, condition := range conditions {
		list = append(list, fmt.Sprintf(`{type: %s, status: "True"}`, condition))
	}
	if !cp.operators[name] {
		cp.operators[name] = true
		cp.Apply(t, "{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: "+name+"}}")
	}
	cp.SetStatus(t, "config.openshift.io/v1", "ClusterOperator", name, "{conditions: ["+strings.Join(list, ", ")+"]}")
}

// Writes counts snowiz's requests so far, dry runs included, that were not reads.
func (cp *controlPlane) Writes(t *testing.T) int {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(cp.dir, "audit.log"))
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Count(log, []byte(`"userAgent":"snowiz"`))
}
