//go:build integration

package integration

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/pki"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

const (
	operatorConfig    = "configs.imageregistry.operator.openshift.io/cluster"
	operatorNamespace = "openshift-image-registry"

	freshOpenShift = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: openshift-image-registry}}
- {apiVersion: v1, kind: Node, metadata: {name: sno.lab.example, labels: {kubernetes.io/hostname: sno-host}}}
- apiVersion: imageregistry.operator.openshift.io/v1
  kind: Config
  metadata: {name: cluster}
  spec:
    managementState: Removed
    replicas: 2
    rolloutStrategy: RollingUpdate
    storage: {emptyDir: {}}
    routes: [{name: theirs, hostname: theirs.lab.example}]
`
)

// operatedCluster is an installed OpenShift, of which only the API server is
// real. The test simulates the registry's operator and the router.
type operatedCluster struct {
	*controlPlane
	install *steps.Runbook
}

func startOperatedCluster(t *testing.T, cp *controlPlane) *operatedCluster {
	c := &operatedCluster{controlPlane: cp}
	c.Apply(t, freshOpenShift)
	c.report(t, "Removed")

	router := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	router.TLS = &tls.Config{GetCertificate: c.routeCertificate}
	router.StartTLS()
	t.Cleanup(router.Close)
	network := wire.System()
	dial := network.Dial
	network.Dial = func(ctx context.Context, kind, address string) (net.Conn, error) {
		switch address {
		case "127.0.0.1:443":
			address = router.Listener.Addr().String()
		case "127.0.0.1:6443":
			address = "127.0.0.1:" + cp.port
		}
		return dial(ctx, kind, address)
	}

	folder, err := state.Store{Root: t.TempDir()}.Open("sno", "test")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(folder.Close)
	err = errors.Join(folder.WriteFile(state.BuildFile("b", state.Kubeconfig), c.Kubeconfig), folder.Update(func(f *state.Facts) {
		f.InstallID, f.Seal.Build, f.Completed = "8d5c7e0a-3b1f-4c62-9a47-52f0d6e1b9c3", "b", time.Now()
	}))
	if err != nil {
		t.Fatal(err)
	}
	c.install = steps.New(&cluster.Cluster{
		World: cluster.World{Net: network, Redactor: &secret.Redactor{}, Pace: cluster.Pace{Poll: 100 * time.Millisecond, Watch: 100 * time.Millisecond, Stall: time.Minute}},
		State: folder,
		Answers: &answers.Answers{
			Cluster:  answers.Cluster{Name: "sno", BaseDomain: "lab.example", Distribution: answers.OpenShift},
			Node:     answers.Node{Address: netip.MustParsePrefix("127.0.0.1/8")},
			Registry: answers.Registry{Enabled: true, Hostname: "registry.apps.sno.lab.example", Size: 100 * answers.GiB},
		},
	})
	return c
}

// routeCertificate serves a host name with the Secret that the Config's route names.
func (c *operatedCluster) routeCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	config, err := c.Client.RegistryConfig(hello.Context())
	if err != nil {
		return nil, err
	}
	for _, route := range config.Spec.Routes {
		if route.Hostname == hello.ServerName {
			stored, err := kube.Get[struct{ Data map[string][]byte }](hello.Context(), c.Client, kube.Resource{Version: "v1", Plural: "secrets"}, operatorNamespace, route.SecretName)
			if err != nil {
				return nil, err
			}
			pair, err := tls.X509KeyPair(stored.Data["tls.crt"], stored.Data["tls.key"])
			return &pair, err
		}
	}
	return c.defaultCertificate(hello.Context())
}

// report has the operator say that it has seen the Config, and is Available for a reason.
func (c *operatedCluster) report(t *testing.T, reason string) {
	generation := c.get(t, operatorConfig, ".metadata.generation")
	c.SetStatus(t, "imageregistry.operator.openshift.io/v1", "Config", "cluster", fmt.Sprintf(`{observedGeneration: %s, storage: {}, storageManaged: false,
  conditions: [{type: Available, status: "True", reason: %s, message: %[2]s, lastTransitionTime: "2026-01-02T03:00:00Z"}]}`, generation, reason))
}

func (c *operatedCluster) get(t *testing.T, object, path string) string {
	return c.Kubectl(t, "", "get", "--namespace", operatorNamespace, object, "-o", "jsonpath={"+path+"}")
}

// run runs the steps that need only the cluster. Each time that they wait for
// the operator, it gives the next of the reasons; all of them must be needed.
func (c *operatedCluster) run(t *testing.T, reasons ...string) (said string, err error) {
	t.Helper()
	var list []engine.Step
	var before []string
	for _, step := range c.install.Steps(nil) {
		if slices.Contains([]string{stepid.CA, stepid.Registry, stepid.Certificates}, step.ID) {
			step.Needs, before = before, []string{step.ID}
			list = append(list, step)
		}
	}
	events := make(chan engine.Event)
	var runner sync.WaitGroup
	runner.Go(func() {
		defer close(events)
		stream := engine.NewStream(c.install.Redactor.Redact, func(e engine.Event) {
			select {
			case events <- e:
			case <-t.Context().Done():
			}
		})
		err = engine.Run(t.Context(), list, stream, engine.Options{})
	})
	for e := range events {
		said += e.Text + "\n"
		if e.Kind == engine.KindProgress && strings.HasPrefix(e.Text, "the registry operator") && len(reasons) > 0 {
			c.report(t, reasons[0])
			reasons = reasons[1:]
		}
	}
	runner.Wait()
	if len(reasons) > 0 {
		t.Errorf("it did not wait for the operator to say %q:\n%s", reasons, said)
	}
	return said, err
}

func (c *operatedCluster) mustRun(t *testing.T, reasons ...string) string {
	t.Helper()
	said, err := c.run(t, reasons...)
	if err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	return said
}

func (c *operatedCluster) expect(t *testing.T, object, path, want string) {
	t.Helper()
	if got := c.get(t, object, path); got != want {
		t.Errorf("%s %s is %s, want %s", object, path, got, want)
	}
}

func (c *operatedCluster) expectRefusal(t *testing.T, want string) {
	t.Helper()
	before := c.Writes(t)
	if said, err := c.run(t); engine.ClassOf(err) != engine.ClassRefused || !strings.Contains(said, want) || c.Writes(t) != before {
		t.Errorf("want a refusal with %q and no write; got %v, %d writes and:\n%s", want, err, c.Writes(t)-before, said)
	}
}

func testOpenShiftRegistry(t *testing.T, c *operatedCluster) {
	expectStrictness(t, c.controlPlane)
	a := c.install.Answers
	a.Registry.StorageClass = "fast"
	c.expectRefusal(t, `no class "fast"`)
	a.Registry.StorageClass = ""

	c.SetOperator(t, "insights", "Degraded") // it was broken before, so it is not waited for
	mentions(t, c.mustRun(t, "Removed", "Ready"), "wait for the operators to settle", "are not waited for: insights")
	c.expect(t, operatorConfig, ".spec", `{"logLevel":"Normal","managementState":"Managed","operatorLogLevel":"Normal","replicas":1,"rolloutStrategy":"Recreate",`+
		`"routes":[{"hostname":"theirs.lab.example","name":"theirs"},{"hostname":"registry.apps.sno.lab.example","name":"snowiz","secretName":"registry-certificates"}],`+
		`"storage":{"managementState":"Unmanaged","pvc":{"claim":"snowiz-registry"}}}`)
	c.expect(t, "pvc/snowiz-registry", ".spec", `{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"100Gi"}},`+
		`"storageClassName":"","volumeMode":"Filesystem","volumeName":"snowiz-registry"}`)
	mentions(t, c.get(t, "pv/snowiz-registry", ".spec"), `"path":"/dev/disk/by-id/wwn-0x5`, `"values":["sno-host"]`, `"volumeMode":"Filesystem"`,
		`"persistentVolumeReclaimPolicy":"Retain"`, `"claimRef":{"name":"snowiz-registry","namespace":"openshift-image-registry"}`)

	c.Kubectl(t, "", "patch", "pv/snowiz-registry", "-p", `{"spec": {"claimRef": {"uid": "bound"}}}`)
	before := c.Writes(t)
	a.Registry.Size *= 2 // a local volume keeps its size
	c.mustRun(t)
	if writes := c.Writes(t) - before; writes != 0 {
		t.Errorf("a second run made %d writes", writes)
	}

	a.Registry.StorageClass = "fast"
	c.expectRefusal(t, "the images are on a claim")
	a.Registry = answers.Registry{Hostname: a.Registry.Hostname, Size: a.Registry.Size}
	c.mustRun(t)
	c.expect(t, operatorConfig, ".spec['managementState','routes']", `Removed [{"hostname":"theirs.lab.example","name":"theirs"}]`)
	c.expect(t, "pvc/snowiz-registry", ".metadata.deletionTimestamp", "")

	deleteClaim := func() {
		c.Kubectl(t, "", "delete", "-n", operatorNamespace, "pvc/snowiz-registry", "--wait=false")
		c.Kubectl(t, "", "patch", "-n", operatorNamespace, "pvc/snowiz-registry", "-p", `{"metadata": {"finalizers": null}}`)
	}
	deleteClaim()
	a.Registry.Enabled = true
	c.mustRun(t, "Ready")
	c.expect(t, "pv/snowiz-registry", ".spec.claimRef.uid", "")

	deleteClaim()
	c.Apply(t, "{\"apiVersion\": \"storage.k8s.io/v1\", \"kind\": \"StorageClass\", \"metadata\": {\"name\": \"fast\"}, \"provisioner\": \"test.invalid/none\"}")
	a.Registry.StorageClass = "fast"
	c.mustRun(t)
	c.expect(t, "pvc/snowiz-registry", ".spec['storageClassName','volumeName']", "fast")

	other, err := pki.NewCA("other.example", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	c.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: registry-certificates, namespace: %s}, data: {tls.crt: %s}}", operatorNamespace, base64.StdEncoding.EncodeToString(other)))
	c.expectRefusal(t, "a certificate that snowiz did not issue")

	// The user moves the registry to storage of their own, which removing it would delete.
	c.Kubectl(t, "", "patch", operatorConfig, "--type=merge", "-p",
		`{"spec": {"managementState": "Unmanaged", "storage": {"pvc": null, "managementState": "Managed", "s3": {"bucket": "theirs"}}}}`)
	c.expectRefusal(t, "with its images in s3")
	a.Registry.Enabled = false
	mentions(t, c.mustRun(t), "the registry keeps running")
	c.expect(t, operatorConfig, ".spec['managementState','routes']", `Unmanaged [{"hostname":"theirs.lab.example","name":"theirs"}]`)
}

func TestOwnSignerOnRealAPIServer(t *testing.T) {
	c := startOperatedCluster(t, startOpenShift(t, newestRelease))
	a := c.install.Answers
	c.Apply(t, `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: toys-tls, namespace: default}, stringData: {theirs: kept}}
- apiVersion: apiregistration.k8s.io/v1
  kind: APIService
  metadata: {name: v1.toys.test}
  spec: {group: toys.test, version: v1, groupPriorityMinimum: 7, versionPriority: 7, insecureSkipTLSVerify: true,
         service: {namespace: default, name: api, port: 8443}}
`)
	a.Certificates = []answers.Certificate{{Namespace: "default", Service: "api", Secret: "toys-tls",
		APIService: &answers.APIService{Group: "toys.test", Version: "v1", GroupPriorityMinimum: 1000, VersionPriority: 15, Port: 443}}}
	expectCA := func(want []byte) {
		t.Helper()
		encoded, _ := json.Marshal(want)
		c.expect(t, "apiservice/v1.toys.test", ".spec", `{"caBundle":`+string(encoded)+
			`,"group":"toys.test","groupPriorityMinimum":7,"service":{"name":"api","namespace":"default","port":8443},"version":"v1","versionPriority":7}`)
	}
	c.mustRun(t, "Ready")
	generated, _ := c.install.State.ReadFile(state.CAFile)
	expectCA(generated)
	mentions(t, c.Kubectl(t, "", "get", "secret/toys-tls", "-o", "yaml"), "theirs:", "tls.crt:", "type: Opaque")

	own, err := pki.NewCA("lab.example", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	chain, _ := pki.ParseBundle(own)
	a.PKI = answers.PKI{CA: chain.PEM(), Key: secret.New(string(own))}
	mentions(t, c.mustRun(t), "Trust both CAs", "Drop the old CA")
	expectCA(chain.PEM())
	if c.install.State.Has(state.SignerFile) {
		t.Error("the generated CA's key is still on disk")
	}
	if _, err := c.install.Certificates().BeginRotation(true); engine.ClassOf(err) != engine.ClassInvalid {
		t.Errorf("replacing the user's own signer: %v", err)
	}

	a.PKI.Key = secret.Value{} // a run with nothing to sign does without it
	c.mustRun(t)
	a.Certificates[0].APIService.Group = "apps"
	c.expectRefusal(t, "the APIService v1.apps exists")
}
