//go:build integration

package integration

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const (
	registryHostname = "registry.apps.k8s.lab.test"
	pushedImage      = registryHostname + ":30500/demo/busybox:1"

	registryAnswers = "registry: {enabled: true, image: " + registryImage + "}\n"
	toysAnswers     = `certificates:
- namespace: toys
  service: api
  secret: toys-tls
  hostnames: [toys.lab.test]
  deployments: [api]
  daemonSets: [agent]
  statefulSets: [store]
  apiService: {group: toys.test, version: v1}
`
)

// securedNode is a node with the registry and an aggregated API.
type securedNode struct {
	*node
	answers string
	retired []byte // a CA that was rotated out
	pods    int    // how many have been run from the pushed image
}

func TestRegistryAndRotation(t *testing.T) {
	onNode(t, func(t *testing.T, n *node) {
		s := &securedNode{node: n}
		n.inOrder(t, []part{
			{"install", s.install},
			{"push needs the CA and the login", s.push},
			{"a pod runs from the image", s.runPushedImage},
			{"workloads that come later get their certificate", s.addWorkloads},
			{"an unchanged run changes nothing", s.rerun},
			{"rotate the certificates", s.rotateCertificates},
			{"rotate the CA", s.rotateCA},
			{"a killed rotation completes", s.rotateAndKill},
			{"turn the registry off", s.turnOff},
			{"a pod that keeps its old certificate keeps the old CA", s.rotateWithStalePod},
			{"the registry comes back with its images", s.runPushedImage},
			{"the API server refuses the old CA", s.trustRetiredCA},
			{"destroy takes the login off the host", s.destroy},
		})
	})
}

func (s *securedNode) file(name string) string {
	return filepath.Join(s.StateDir, "clusters", "k8s", name)
}

func (s *securedNode) read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(s.file(name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func (s *securedNode) applyAnswers(t *testing.T, answers string) string {
	t.Helper()
	s.answers = s.Answers(t, "root", answers)
	return s.Snowiz(t, "--non-interactive", s.answers)
}

func mentions(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (s *securedNode) install(t *testing.T) {
	hosts, err := os.OpenFile("/etc/hosts", os.O_APPEND|os.O_WRONLY, 0) // the namespace's own copy
	if err != nil {
		t.Fatal(err)
	}
	defer hosts.Close()
	fmt.Fprintln(hosts, nodeIP, registryHostname)

	out := s.applyAnswers(t, registryAnswers+toysAnswers)
	mentions(t, out, "--password-stdin", s.file("pki/ca.crt"), "Deployment toys/api does not exist yet")
	password := strings.TrimSpace(string(s.read(t, "registry/password")))
	if strings.Contains(out+string(s.read(t, "events.jsonl")), password) {
		t.Error("the password is in the output or the log")
	}
	mentions(t, s.Snowiz(t, "credentials"), password)
	mentions(t, s.Snowiz(t, "certs"), registryHostname, "registry.registry.svc", s.Run(t, "kubectl -n registry get service registry -o jsonpath={.spec.clusterIP}"))
	for _, account := range []string{"registry", "default"} {
		mentions(t, s.Run(t, "kubectl -n registry get serviceaccount "+account+" -o jsonpath={.secrets}"), "registry-certificates")
	}
	if got := s.Run(t, "kubectl -n registry get pods -o jsonpath={..httpGet.scheme}"); strings.Count(got, "HTTPS") != 2 {
		t.Errorf("the probes use %q", got)
	}
}

// skopeo copies with a CA, or none, and with or without the login.
func (s *securedNode) skopeo(t *testing.T, ca []byte, login bool, from, to string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	auth := filepath.Join(dir, "auth.json")
	if ca != nil {
		if err := os.WriteFile(filepath.Join(dir, "ca.crt"), ca, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if login {
		// As the summary has it: the cluster's own folder serves as --cert-dir.
		cmd := exec.Command("skopeo", "login", "--authfile", auth, "--cert-dir", s.file("pki"), "--username", "registry", "--password-stdin", registryHostname+":30500")
		cmd.Stdin = bytes.NewReader(s.read(t, "registry/password"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("skopeo login: %v\n%s", err, out)
		}
	}
	out, err := exec.Command("skopeo", "--insecure-policy", "copy", "--authfile", auth, "--src-cert-dir", dir, "--dest-cert-dir", dir, from, to).CombinedOutput()
	return string(out), err
}

func (s *securedNode) push(t *testing.T) {
	ca, from, to := s.read(t, "pki/ca.crt"), "docker-archive:"+s.ImageArchive(busyboxImage), "docker://"+pushedImage
	if out, err := s.skopeo(t, nil, true, from, to); err == nil || !strings.Contains(out, "x509") {
		t.Errorf("a push without the CA: %v\n%s", err, out)
	}
	if out, err := s.skopeo(t, ca, false, from, to); err == nil || !strings.Contains(out, "authentication required") {
		t.Errorf("a push without the login: %v\n%s", err, out)
	}
	if out, err := s.skopeo(t, ca, true, from, to); err != nil {
		t.Fatalf("a push with both: %v\n%s", err, out)
	}
}

// runPushedImage pulls afresh, by the registry's outer and inner names, in a namespace with no pull secret.
func (s *securedNode) runPushedImage(t *testing.T) {
	var pods []string
	for _, image := range []string{pushedImage, "registry.registry.svc:5000/demo/busybox:1"} {
		s.pods++
		pods = append(pods, fmt.Sprint("pulled-", s.pods))
		s.Await(t, fmt.Sprintf("kubectl run pulled-%d --image %s --image-pull-policy Always --restart Never -- echo it runs", s.pods, image))
	}
	for _, pod := range pods {
		s.Await(t, "kubectl logs "+pod+" | grep 'it runs'")
	}
}

func (s *securedNode) addWorkloads(t *testing.T) {
	binary := filepath.Join(s.Dir, "aggregated")
	build := exec.Command("go", "build", "-o", binary, "./testdata/aggregated")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	s.AddImage(t, "test.invalid/aggregated:1", []string{"/aggregated"}, binary+":/aggregated")
	manifest, err := os.ReadFile("testdata/aggregated/workloads.yaml")
	if err == nil {
		_, err = s.Try(bytes.NewReader(manifest), "kubectl apply -f -")
	}
	if err != nil {
		t.Fatal(err)
	}
	s.applyAnswers(t, registryAnswers+toysAnswers)
	s.Run(t, "kubectl get --raw /apis/toys.test/v1")
	if hashes := s.caHashes(t); len(hashes) != 4 {
		t.Errorf("the four workloads have the ca_hash annotations %q", hashes)
	}
}

func (s *securedNode) caHashes(t *testing.T) []string {
	return strings.Fields(s.Run(t, "kubectl get deploy,ds,sts -A -o jsonpath={..template.metadata.annotations.ca_hash}"))
}

func (s *securedNode) rerun(t *testing.T) {
	snapshot := func() string {
		return s.Run(t, `for n in registry toys; do
  kubectl -n $n get secret,sa,service,pvc -o jsonpath={.items[*].metadata.resourceVersion}; kubectl -n $n get deploy,ds,sts -o jsonpath={.items[*].metadata.generation}
done; stat -c '%n %y' /etc/containerd/certs.d/*/*`) + string(s.read(t, "state.json"))
	}
	before := snapshot()
	out := s.Snowiz(t, "--non-interactive", s.answers, "--output", "json")
	if regexp.MustCompile(`"step":"(ca|registry|certificates)","kind":"start"`).MatchString(out) {
		t.Errorf("a step had work to do:\n%s", out)
	}
	if after := snapshot(); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

func (s *securedNode) turnOff(t *testing.T) {
	s.applyAnswers(t, toysAnswers)
	if left := s.Run(t, "kubectl -n registry get deploy,service -o name; ls /etc/containerd/certs.d"); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}

func (s *securedNode) destroy(t *testing.T) {
	s.Snowiz(t, "destroy", "--yes")
	if left := s.Run(t, "ls /etc/containerd/certs.d /var/lib/snowiz/registry"); strings.Contains(left, ":5000") || !strings.Contains(left, "docker") {
		t.Errorf("want the images and no trust:\n%s", left)
	}
}
