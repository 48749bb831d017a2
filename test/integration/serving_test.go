//go:build integration

package integration

import (
	"context"
	"crypto/tls"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/atomicfile"
	"snowiz/internal/kube"
	"snowiz/internal/lab/certs"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/kubecontext"
	"snowiz/internal/steps/stepid"
)

const beforeServing = `
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress}}
- {apiVersion: v1, kind: Namespace, metadata: {name: openshift-ingress-operator}}
- {apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}, spec: {}}
- {apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {namespace: openshift-ingress-operator, name: default}, spec: {replicas: 1}}
- apiVersion: config.openshift.io/v1
  kind: APIServer
  metadata: {name: cluster}
  spec: {servingCerts: {namedCertificates: [{names: [theirs.lab.example], servingCertificate: {name: theirs}}]}}
`

// pairNamedBy returns the certificate and key in snowiz's Secret if some settings name it, or else the cluster's own.
func (c *operatedCluster) pairNamedBy(ctx context.Context, settings, namespace string) ([]byte, error) {
	if text, err := c.Client.Raw(ctx, settings); err == nil && strings.Contains(string(text), `"name":"snowiz-tls"`) {
		stored, err := kube.Get[struct{ Data map[string][]byte }](ctx, c.Client, kube.Core("secrets"), namespace, "snowiz-tls")
		if err != nil {
			return nil, err
		}
		return append(stored.Data["tls.crt"], stored.Data["tls.key"]...), nil
	}
	return os.ReadFile(filepath.Join(c.dir, "own.pem"))
}

func (c *operatedCluster) defaultCertificate(ctx context.Context) (*tls.Certificate, error) {
	text, err := c.pairNamedBy(ctx, "/apis/operator.openshift.io/v1/namespaces/openshift-ingress-operator/ingresscontrollers/default", "openshift-ingress")
	pair, invalid := tls.X509KeyPair(text, text)
	return &pair, errors.Join(err, invalid)
}

// serveByName has kube-apiserver show a certificate to clients that ask for the API's name. It loads the file by itself.
func (c *operatedCluster) serveByName(pair []byte) error {
	path := filepath.Join(c.dir, "sni.pem")
	if now, err := os.ReadFile(path); err != nil || string(now) == string(pair) {
		return err
	}
	return atomicfile.Write(path, pair, 0o600)
}

// tryKubeconfig runs the real kubectl under the API's name, which is never resolved.
func (c *operatedCluster) tryKubeconfig(path string) (string, error) {
	out, err := exec.Command("kubectl", "--kubeconfig="+path, "--server=https://127.0.0.1:"+c.port, "--tls-server-name="+controlPlaneName, "get", "--raw=/livez").CombinedOutput()
	return string(out), err
}

func testServing(t *testing.T, c *operatedCluster, release string) {
	for _, kind := range []string{"proxies", "apiservers", "ingresscontrollers"} {
		definition, err := os.ReadFile(onlyFile(t, filepath.Join(os.Getenv("SNOWIZ_REFERENCE_DIR"), "crds", release, "*_"+kind+"*.yaml")))
		noError(t, err)
		c.Apply(t, string(definition))
	}
	c.Kubectl(t, "", "wait", "crd", "--all", "--for=condition=Established")
	c.Apply(t, beforeServing)
	settings := func() string {
		return c.Kubectl(t, "", "get", "-A", "apiserver,ingresscontroller", "-o", "jsonpath={.items[*].spec}")
	}
	found, merged, saved := settings(), filepath.Join(t.TempDir(), "config"), c.install.State.Path(state.BuildFile("b", state.Kubeconfig))
	_, _, err := kubecontext.Merge(c.install.Cluster, merged)
	noError(t, err)

	// change plays the API's operator during a run, and tries both kubeconfigs all the while.
	change := func(issuer string) {
		ctx, end := context.WithCancel(t.Context())
		var group sync.WaitGroup
		defer group.Wait()
		defer end()
		group.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				if pair, err := c.pairNamedBy(t.Context(), "/apis/config.openshift.io/v1/apiservers/cluster", "openshift-config"); errors.Join(err, c.serveByName(pair)) != nil {
					t.Errorf("the operator failed: %v", err)
				}
				for _, path := range []string{saved, merged} {
					if out, err := c.tryKubeconfig(path); err != nil {
						t.Errorf("on the way to the issuer %s, %s fails: %s", issuer, path, out)
					}
				}
			}
		})
		c.install.Answers.TLS.Issuer = issuer
		c.runAddons(t, stepid.CA, "")
		c.runAddons(t, stepid.TLS, "")
	}
	change(answers.IssuerCA)
	c.changesNothing(t, func() { c.runAddons(t, stepid.TLS, "") })
	if out, err := c.tryKubeconfig(filepath.Join(c.dir, "kubeconfig")); err == nil || !strings.Contains(out, "unknown authority") {
		t.Errorf("the installer's kubeconfig should fail now, and gives: %s", out)
	}

	template := certs.Server(controlPlaneName)
	template.NotBefore, template.NotAfter = time.Now().Add(-2*time.Hour), time.Now().Add(-time.Hour)
	expired, err := certs.Issue(template, nil)
	noError(t, errors.Join(err, c.serveByName([]byte(expired.Cert+expired.Key))))
	c.await(t, func(context.Context) error {
		if out, _ := c.tryKubeconfig(saved); !strings.Contains(out, "expired") {
			return errors.New(out)
		}
		return nil
	})
	client, err := c.install.Kube()
	noError(t, err)
	_, err = client.Raw(t.Context(), "/livez")
	noError(t, err)

	pair, err := c.pairNamedBy(t.Context(), "/apis/config.openshift.io/v1/apiservers/cluster", "openshift-config")
	noError(t, errors.Join(err, c.serveByName(pair)))
	c.await(t, func(context.Context) error { _, err := c.tryKubeconfig(saved); return err })
	if change(answers.IssuerCluster); settings() != found {
		t.Errorf("the settings were\n%s\nand are\n%s", found, settings())
	}
}
