package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"snowiz/internal/lab/acme"
	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

const consoleName = "console-openshift-console.apps.sno." + world.Domain

// handshake connects to the node as a client that trusts only these roots.
func handshake(r *rig.Rig, name, port string, roots *x509.CertPool) (*x509.Certificate, error) {
	conn, err := r.Dial(context.Background(), "tcp", net.JoinHostPort("192.0.2.50", port))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	client := tls.Client(conn, &tls.Config{ServerName: name, RootCAs: roots})
	if err := client.Handshake(); err != nil {
		return nil, err
	}
	return client.ConnectionState().PeerCertificates[0], nil
}

// served requires that the console and the API show one certificate from these roots, and that every kubeconfig trusts it.
func served(r *rig.Rig, roots *x509.CertPool) *x509.Certificate {
	r.T.Helper()
	console, err := handshake(r, consoleName, "443", roots)
	r.Check(err)
	api, err := handshake(r, apiName, "6443", roots)
	if r.Check(err); !api.Equal(console) {
		r.T.Error("the console and the API show different certificates")
	}
	kubeconfigsWork(r)
	return api
}

func kubeconfigsWork(r *rig.Rig) {
	r.T.Helper()
	build := r.Cluster("sno").Facts().Seal.Build
	for _, path := range []string{
		r.Cluster("sno").Path(state.BuildFile(build, state.Kubeconfig)), filepath.Join(r.Dir(), "backup", build+"-sno", "kubeconfig"), filepath.Join(r.HomeDir(), ".kube", "config"),
	} {
		config, err := clientcmd.LoadFromFile(path)
		r.Check(err)
		for _, c := range config.Clusters {
			if _, err := handshake(r, apiName, "6443", certs.Pool(string(c.CertificateAuthorityData))); err != nil {
				r.T.Errorf("%s: %v", path, err)
			}
		}
	}
}

func printedRoots(r *rig.Rig) *x509.CertPool { return certs.Pool(r.Run("certs", "ca").Exits(0).Stdout) }

func authority(r *rig.Rig, change func(*acme.Authority)) {
	r.Check(acme.File(r.Dir()).Update(func(a *acme.Authority) error { change(a); return nil }))
}

func hasNoChallenge(r *rig.Rig) {
	r.T.Helper()
	if strings.Contains(r.Inventory(), "_acme-challenge") {
		r.T.Errorf("a challenge is left:\n%s", r.Inventory())
	}
}

func TestCertificateFromTheCARotatesAndGoesBack(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Run("kubeconfig", "--merge").Exits(0)
	own, original := printedRoots(r), r.Run("kubeconfig").Exits(0).Stdout
	r.Answer("tls.issuer", "ca")
	r.WritesNothing(func() { r.Run("plan").Exits(0).Says("issue the certificate of " + apiName) })
	r.Install("--demo-time=2s").Exits(0).Says("snowiz certs ca sno")
	isSettled(r)
	first := served(r, printedRoots(r))
	r.WritesNothing(func() { r.Run("certs", "renew").Exits(0) })

	r.Run("certs", "rotate", "--ca", "--yes").Exits(0)
	if second := served(r, printedRoots(r)); bytes.Equal(second.AuthorityKeyId, first.AuthorityKeyId) {
		t.Error("the old CA still signs")
	}
	isSettled(r)

	r.Answer("tls.issuer", "cluster")
	r.Install("--demo-time=2s").Exits(0)
	isSettled(r)
	kubeconfigsWork(r)
	if _, err := handshake(r, consoleName, "443", own); err != nil || r.Run("kubeconfig").Stdout != original {
		t.Errorf("the cluster's own certificate or kubeconfig is not back: %v", err)
	}
	has(r, "no secrets/openshift-ingress/snowiz-tls", "no secrets/openshift-config/snowiz-tls", "no configmaps/openshift-config/snowiz-ca-bundle")
}

// giveFiles writes a certificate for some names, from a private root, which the file has too if whole is set.
func giveFiles(r *rig.Rig, life time.Duration, whole bool, names ...string) *x509.CertPool {
	root, err := certs.Issue(certs.Authority("Our root"), nil)
	r.Check(err)
	template := certs.Server(names...)
	template.NotBefore, template.NotAfter = time.Now().Add(-80*24*time.Hour), time.Now().Add(life)
	pair, err := certs.Issue(template, &root)
	if r.Check(err); whole {
		pair.Cert += root.Cert
	}
	chain, key := filepath.Join(r.Dir(), "fullchain.pem"), filepath.Join(r.Dir(), "privkey.pem")
	r.Check(os.WriteFile(chain, []byte(pair.Cert), 0o600))
	r.Check(os.WriteFile(key, []byte(pair.Key), 0o600))
	r.Answer("tls.issuer", "files", "tls.certificate", chain, "tls.key", "file:"+key)
	return certs.Pool(root.Cert)
}

func TestCertificateFromFilesIsCheckedAndMayExpire(t *testing.T) {
	t.Parallel()
	const day, wildcard = 24 * time.Hour, "*.apps.sno." + world.Domain
	r := installed(t)
	r.Run("kubeconfig", "--merge").Exits(0)
	giveFiles(r, 60*day, true, apiName, "*.sno."+world.Domain)
	r.Install().Exits(2).Says("a wildcard covers only one label")
	giveFiles(r, 60*day, false, apiName, wildcard)
	refuses(r, "", `ends at "Our root"`)
	giveFiles(r, -day, true, apiName, wildcard)
	refuses(r, "", "ended on")

	roots := giveFiles(r, 12*time.Second, true, apiName, wildcard)
	r.Install().Exits(0)
	time.Sleep(time.Until(served(r, roots).NotAfter) + time.Second)
	r.Run("status").Exits(0).Says("certificate ended on", "snowiz certs renew sno")
	r.Run("certs", "renew").Exits(3).Says("ended on")
	roots = giveFiles(r, 60*day, true, apiName, wildcard)
	r.Run("certs", "renew").Exits(0)
	served(r, roots)
	isSettled(r)

	r.Answer(append(rig.ACME(), "tls.certificate", "", "tls.key", "")...)
	r.Install("--only=seal").Exits(0)
	r.Run("status").Exits(0).Says("still from your files")
}

func TestSomeoneElsesCertificateIsNotReplaced(t *testing.T) {
	t.Parallel()
	r := installed(t)
	r.Edit("ingresscontrollers.operator.openshift.io/openshift-ingress-operator/default", `{"spec": {"defaultCertificate": {"name": "from-cert-manager"}}}`)
	r.Answer("tls.issuer", "ca")
	r.Install().Exits(3).Says("from-cert-manager")
	has(r, "no secrets/openshift-ingress/snowiz-tls")
}

func TestCertificateByACMEIsRenewedWhenDueAndOutlivesTheCluster(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.UseDNS("dns.public", "cloudflare")
	r.Answer(append(rig.ACME(), "dns.public.address", "")...)
	authority(r, func(a *acme.Authority) { a.Age = 70 * 24 * time.Hour })
	r.Install().Exits(0).Says("snowiz certs renew sno")
	r.Run("kubeconfig", "--merge").Exits(0)
	last := served(r, r.Roots())
	r.Run("status").Exits(0).Says("certificate ends in 19 days")

	for _, change := range []func(*acme.Authority){func(a *acme.Authority) { a.Age = 0 }, func(a *acme.Authority) { a.Recalled = 2 }} {
		authority(r, change)
		r.Run("certs", "renew").Exits(0)
		if now := served(r, r.Roots()); now.Equal(last) {
			t.Error("the certificate is not renewed")
		} else {
			last = now
		}
		r.WritesNothing(func() {
			if out := r.Run("certs", "renew").Exits(0); out.Stdout != "" {
				t.Errorf("with nothing due, it says: %s", out)
			}
		})
	}
	isSettled(r)
	hasNoChallenge(r)

	r.Run("rebuild", "--yes").Exits(0)
	rebuilt := served(r, r.Roots())
	r.Run("destroy", "--yes").Exits(0)
	r.Install().Exits(0)
	r.Run("kubeconfig", "--merge").Exits(0)
	if !rebuilt.Equal(last) || !served(r, r.Roots()).Equal(last) {
		t.Error("a further certificate was ordered")
	}
}

func TestChallengesAreRemovedAfterAFailure(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer(append(rig.ACME(), "tls.acme.directory", "staging")...)
	// The internet asks other servers than those of the provider in the answers.
	r.Stage(func(w *world.World) {
		w.Network.Registrar = map[string]world.RecordKind{world.Domain: world.Cloudflare}
	})
	r.Install().Exits(1).Says("registrar delegates")
	r.Run("certs").Exits(0).Says("missing")
	hasNoChallenge(r)
	if !r.Finished() || !slices.ContainsFunc(r.Writes(), func(write string) bool { return strings.Contains(write, "/challenge") }) {
		t.Error("the failed order held up the install, or never got to its challenges")
	}
	r.Stage(func(w *world.World) { w.Network.Registrar = nil })
	r.Install().Exits(0)
	r.Run("kubeconfig", "--merge").Exits(0)
	served(r, printedRoots(r))
	hasNoChallenge(r)
}

func TestChallengesFollowACNAMEAndAreRemovedAfterCtrlC(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.UseDNS("dns.public", "cloudflare")
	r.Answer(rig.ACME()...)
	r.Stage(func(w *world.World) {
		for _, name := range []string{"api", "apps"} {
			w.Records = append(w.Records, &world.Record{
				Kind: world.Cloudflare, ID: name, Host: "_acme-challenge." + name + ".sno", Domain: world.Domain, Type: "CNAME", Value: name + ".example.org", TTL: 300, Foreign: true,
			})
		}
	})
	before := r.Inventory()
	cmd := r.Command("--non-interactive", r.AnswersPath(), "--only=acme")
	cmd.Env = append(cmd.Env, "SNOWIZ_LAB_LATENCY=150ms")
	wait := r.Start(cmd)
	r.Await("a challenge in the other zone", func() bool {
		return slices.ContainsFunc(r.Now().Records, func(record *world.Record) bool { return record.Type == "TXT" && record.Domain == "example.org" })
	})
	r.Check(cmd.Process.Signal(os.Interrupt))
	if wait().Exits(130); r.Inventory() != before {
		t.Errorf("after Ctrl+C:\n%s", r.Inventory())
	}
	if r.Install("--only=acme").Exits(0).Says("valid until"); r.Inventory() != before {
		t.Errorf("after the order:\n%s", r.Inventory())
	}
}
