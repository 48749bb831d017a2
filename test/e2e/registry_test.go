package e2e

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/cluster"
	"snowiz/internal/pki"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/certificates"
	"snowiz/internal/steps/stepid"
	st "snowiz/internal/ui/screen/screentest"
	"snowiz/test/rig"
)

// withRegistry returns a lab whose answers ask for the registry and one certificate.
func withRegistry(t *testing.T) *rig.Rig {
	r := rig.New(t)
	answers, err := os.ReadFile(r.AnswersPath())
	r.Check(err)
	r.Check(os.WriteFile(r.AnswersPath(), append(answers, `
registry: {enabled: true}
certificates: [{namespace: toys, service: api, secret: toys-tls, deployments: [api], apiService: {group: toys.test, version: v1}}]
`...), 0o600))
	return r
}

func caFile(r *rig.Rig) []byte {
	ca, err := r.Cluster("sno").ReadFile(state.CAFile)
	r.Check(err)
	return ca
}

// clusterBytes decodes a base64 field of one of the simulated cluster's objects.
func clusterBytes(r *rig.Rig, ref cluster.Ref, path ...string) []byte {
	objects, err := cluster.File(r.Dir(), r.OwnVMs()[0].Guest.Image).Read()
	r.Check(err)
	data, err := base64.StdEncoding.DecodeString(cluster.Text(objects.Get(ref), path...))
	r.Check(err)
	return data
}

// expectTrusted checks the order of a rotation, and returns what the API server trusts.
func expectTrusted(r *rig.Rig) []byte {
	r.T.Helper()
	caBundle := clusterBytes(r, cluster.Ref{Resource: "apiservices.apiregistration.k8s.io", Name: "v1.toys.test"}, "spec", "caBundle")
	served, err := pki.ParseBundle(clusterBytes(r, cluster.Ref{Resource: "secrets", Namespace: "toys", Name: "toys-tls"}, "data", "tls.crt"))
	r.Check(err)
	for _, bundle := range [][]byte{caBundle, caFile(r)} {
		trusted, err := pki.ParseBundle(bundle)
		r.Check(err)
		r.Check(trusted.Verify(served[0], "api.toys.svc"))
	}
	return caBundle
}

func isWork(e engine.Event) bool { return e.Step != stepid.Preflight }

func registryDisks(r *rig.Rig) (n int) {
	for _, setting := range r.OwnVMs()[0].Config {
		n += strings.Count(setting, "wwn=")
	}
	return n
}

func TestRegistryThroughAClustersLife(t *testing.T) {
	t.Parallel()
	r := withRegistry(t)
	r.WritesNothing(func() { r.Run("plan").Exits(0).Says("make a CA", "add a disk of 100 GiB", "set up the registry") })
	r.Install().Exits(0).Says("podman login", r.Cluster("sno").Path(state.CAFile), "Deployment toys/api does not exist yet").Omits("PRIVATE KEY")
	r.WritesNothing(func() {
		if started := r.Install("--output=json").Exits(0).Events(engine.KindStart); slices.ContainsFunc(started, isWork) {
			t.Errorf("a second run started %v", started)
		}
	})
	ca, before := caFile(r), rig.JSON[[]certificates.Cert](r.Run("certs", "--output=json").Exits(0))
	r.Run("certs", "rotate").Exits(0)
	for i, cert := range rig.JSON[[]certificates.Cert](r.Run("certs", "--output=json").Exits(0)) {
		if same := cert.SHA256 == before[i].SHA256; same != (cert.Kind == "ca") || cert.Status != "ok" {
			t.Errorf("after a rotation without --ca, %+v became %+v", before[i], cert)
		}
	}

	r.Answer("registry.hostname", "images.apps.sno.lab.example")
	r.Install().Exits(0).Says("its names changed").Omits("reissue the certificate of api.toys.svc")
	r.Answer("registry.enabled", "false", "registry.hostname", "")
	r.Install().Exits(0).Says("its images are kept").Omits("podman login")
	r.Answer("registry.enabled", "true")
	r.Install().Exits(0).Omits("add a disk")

	r.Run("rebuild", "--yes").Exits(0)
	if !bytes.Equal(expectTrusted(r), ca) || registryDisks(r) != 1 || len(r.OwnVMs()[0].Disks) != 3 {
		t.Errorf("after a rebuild, want the same CA and one registry disk: %+v", r.OwnVMs()[0].Config)
	}
	signer, err := r.Cluster("sno").ReadFile(state.SignerFile)
	r.Check(err)
	saved, err := os.ReadFile(filepath.Join(r.Dir(), "backup", r.Cluster("sno").Facts().Seal.Build+"-sno", "cluster.tar"))
	if err != nil || !bytes.Contains(saved, signer) {
		t.Errorf("the backup lacks the CA: %v", err)
	}
}

func TestRegistryDiskIsAddedOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Install().Exits(0)
	r.Run("certs", "rotate").Exits(1).Says("no certificates")
	const request = "proxmox:POST:/api2/json/nodes/pve1/qemu/102/config#1"
	r.Answer("registry.enabled", "true")
	r.Env = []string{"SNOWIZ_LAB_KILL=after:" + request, "SNOWIZ_LAB_TASK_TIME=300ms"}
	r.Install().Exits(-1)
	r.Env = nil
	r.Install().Exits(0)
	if n := registryDisks(r); n != 1 || len(r.OwnVMs()[0].Disks) != 3 {
		t.Errorf("%d registry disks among %d", n, len(r.OwnVMs()[0].Disks))
	}
}

// Each run gets one write further than the one before it.
func TestCARotationKilledAfterEveryWrite(t *testing.T) {
	t.Parallel()
	r := withRegistry(t)
	r.Install().Exits(0)
	old, points := caFile(r), filepath.Join(r.Home, "points")
	r.Env = []string{"SNOWIZ_LAB_POINTS=" + points}
	r.Run("certs", "rotate", "--ca").Exits(0)
	if bytes.Equal(old, caFile(r)) {
		t.Fatal("the CA is the same")
	}
	listed, err := os.ReadFile(points)
	r.Check(err)

	old = caFile(r)
	var writes []string
	for point := range strings.Lines(string(listed)) {
		// The first write of the facts begins the rotation. The others end it, or only keep
		// digests and the backup up to date, and a resumed run does not repeat them one for one.
		write, _, _ := strings.Cut(point, "#")
		if strings.HasPrefix(write, "after:") && (writes == nil || write != "after:state:"+state.FactsFile) {
			writes = append(writes, write+"#1")
		}
	}
	made := map[string]bool{}
	for _, write := range writes {
		r.Env = []string{"SNOWIZ_LAB_KILL=" + write}
		r.Run("certs", "rotate", "--ca").Exits(-1)
		expectTrusted(r)
		signer, err := r.Cluster("sno").ReadFile(state.SignerFile)
		r.Check(err)
		made[string(signer)] = true
	}
	r.Env = nil
	r.Run("certs").Exits(0).Says("A rotation is unfinished")
	r.Install().Exits(0)
	if ca := expectTrusted(r); !bytes.Equal(ca, caFile(r)) || bytes.Contains(ca, old) || len(made) != 2 || len(writes) < 10 {
		t.Errorf("after %d kills and %d CAs, the API server trusts:\n%s", len(writes), len(made), ca)
	}
}

func TestOwnSignerTakesOverInTheSafeOrder(t *testing.T) {
	t.Parallel()
	r := withRegistry(t)
	r.Install().Exits(0)
	own, err := pki.NewCA("lab.example", time.Now())
	r.Check(err)
	split := bytes.LastIndex(own, []byte("-----BEGIN"))
	cert, key := filepath.Join(r.Home, "own.crt"), filepath.Join(r.Home, "own.key")
	r.Check(os.WriteFile(cert, own[:split], 0o600))
	r.Check(os.WriteFile(key, own[split:], 0o600))
	r.Answer("pki.ca", "file:"+cert, "pki.key", "file:"+key)
	r.Install().Exits(0).Says("Trust both CAs", "Drop the old CA")
	if !bytes.Equal(expectTrusted(r), own[:split]) {
		t.Error("the API server does not trust just the user's CA")
	}
	r.Run("certs", "rotate", "--ca").Exits(2).Says("your own signer")

	r.Check(os.Remove(key))
	r.WritesNothing(func() {
		r.Install().Exits(0)
		r.Run("certs", "rotate").Exits(2).Says("pki.key")
		r.Check(os.Remove(cert)) // this must not make snowiz generate a CA of its own
		r.Install().Exits(2).Says("pki.ca")
	})
}

func TestWizardAddsAndRotatesCertificates(t *testing.T) {
	t.Parallel()
	r := withRegistry(t)
	r.Install().Exits(0)
	ca := caFile(r)
	r.Env = []string{"TERM=dumb"}
	term := inTerminal(t, r)
	term.at("7. Quit", "More", st.Enter, "Certificates", st.Enter, "Add a certificate", st.Enter)
	term.at("Namespace", "Not a name", st.Enter)
	term.at("Namespace: \"Not a name\"", "shop", st.Enter, "web", st.Enter, "web-tls", st.Enter, "shop.lab.example, 192.0.2.7", enters(6))
	term.at("Save and quit", st.Enter)
	term.Await(backHome)
	r.Run("certs").Exits(0).Says("toys/toys-tls", "shop/web-tls", "shop.lab.example", "192.0.2.7")

	term.Type(st.Enter, "More", st.Enter, "Certificates", st.Enter, "Rotate the CA too", st.Enter)
	term.at("Replace the CA", "y", st.Enter, st.Enter, "Quit", st.Enter)
	term.exits(0)
	if bytes.Contains(expectTrusted(r), ca) {
		t.Error("the old CA is still trusted")
	}
}

func TestARotationEndsEvenIfTheRegistryIsTurnedOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Answer("registry.enabled", "true")
	r.Install().Exits(0)
	r.Run("stop").Exits(0)
	r.Run("certs", "rotate", "--ca").Exits(1).Says("snowiz start")
	r.Run("certs").Exits(0).Omits("unfinished")
	r.Run("start").Exits(0)

	r.Env = []string{"SNOWIZ_LAB_KILL=after:state:pki/ca.crt#1"}
	r.Run("certs", "rotate", "--ca").Exits(-1)
	r.Env = nil
	r.Run("certs").Exits(0).Says("unfinished")
	r.Answer("registry.enabled", "false")
	r.Install().Exits(0)
	r.Run("certs").Exits(0).Omits("unfinished", "retiring")
}
