package answers

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"flag"
	"io/fs"
	"math/big"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
)

var update = flag.Bool("update", false, "rewrite the generated documents")

const (
	// marker is in every secret, and so must be in no message.
	marker     = "s3cr3tmark"
	pullSecret = `{"auths":{"quay.example":{"auth":"dXNlcjpzM2NyM3RtYXJr","email":"` + marker + `@lab.example"}}}`
	publicKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIphAllOwctbaYsAm8kXqxcUyeSVYK50kVydMnQiHNjJ you@laptop"
	privateKey = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + marker + "\n-----END OPENSSH PRIVATE KEY-----"
)

const base = `cluster:
  name: sno
  baseDomain: lab.example
  version: "4.20"
  pullSecret: file:~/pull-secret.json
  sshKeys:
    - file:~/.ssh/id_ed25519.pub
node:
  address: 192.0.2.50/24
  gateway: 192.0.2.1
  nameservers: [192.0.2.1]
  mac: "52:54:00:00:00:50"
proxmox:
  url: https://pve.example:8006
  tokenID: snowiz@pve!wizard
  tokenSecret: env:PROXMOX_TOKEN_SECRET
  node: pve1
  storage: local-lvm
  isoStorage: local
  bridge: vmbr0
vm:
  memory: 32GiB
`

const onHost = `cluster:
  name: kube
  baseDomain: lab.example
  distribution: kubernetes
host:
  ssh: admin@kube.example
`

// sources has the files and variables that the examples refer to, and more files given as path, content.
func sources(more ...string) Sources {
	files := fstest.MapFS{}
	more = append([]string{"/home/you/pull-secret.json", pullSecret + "\n", "/home/you/.ssh/id_ed25519.pub", publicKey + "\n",
		"/etc/lab/manifests/notes.yaml", "kind: Namespace\n"}, more...)
	for i := 0; i < len(more); i += 2 {
		files[more[i][1:]] = &fstest.MapFile{Data: []byte(more[i+1])}
	}
	return Sources{
		Home:     "/home/you",
		ReadFile: func(path string) ([]byte, error) { return fs.ReadFile(files, strings.TrimPrefix(path, "/")) },
		ReadDir:  func(path string) ([]fs.DirEntry, error) { return fs.ReadDir(files, strings.TrimPrefix(path, "/")) },
		LookupEnv: func(name string) (string, bool) {
			if strings.HasPrefix(name, "UNSET") {
				return "", false
			}
			return marker + "-" + name, true
		},
	}
}

// edit replaces the line of base that begins, after its indentation, with the key of line.
func edit(lines ...string) string {
	text := base
	for _, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		before, after, found := strings.Cut(text, "  "+key+":")
		if !found {
			panic("base has no " + key)
		}
		skip := 1
		if key == "sshKeys" {
			skip = 2
		}
		text = before + "  " + line + "\n" + strings.SplitN(after, "\n", skip+1)[skip]
	}
	return text
}

func load(text string, src Sources) (*Draft, *Answers, Problems) {
	d, problems := Read("/etc/lab/answers.yaml", []byte(text))
	a, more := d.Resolve(src)
	return d, a, append(problems, more...).Sorted()
}

func mustLoad(t *testing.T, text string, files ...string) (*Draft, *Answers) {
	t.Helper()
	d, a, problems := load(text, sources(files...))
	if len(problems) > 0 {
		t.Fatalf("%v\nin:\n%s", problems, text)
	}
	return d, a
}

// mustLoadBuilt is mustLoad for the answers of a cluster that is already built.
func mustLoadBuilt(t *testing.T, text string) *Draft {
	t.Helper()
	src := sources()
	src.Built = func(*Answers) bool { return true }
	d, _, problems := load(text, src)
	if len(problems) > 0 {
		t.Fatalf("%v\nin:\n%s", problems, text)
	}
	return d
}

func wantSame(t *testing.T, text string, files ...string) {
	t.Helper()
	_, want := mustLoad(t, base)
	if _, got := mustLoad(t, text, files...); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v\nfrom:\n%s", got, want, text)
	}
}

// wantProblem expects exactly one problem, which holds each of the parts and no secret.
func wantProblem(t *testing.T, text string, src Sources, parts ...string) {
	t.Helper()
	_, _, problems := load(text, src)
	if len(problems) != 1 {
		t.Errorf("want one problem with %q, got %d:\n%v", parts, len(problems), problems)
		return
	}
	for _, part := range parts {
		if !strings.Contains(problems.Error(), part) {
			t.Errorf("%v\nlacks %q", problems, part)
		}
	}
	if strings.Contains(problems.Error(), marker) {
		t.Errorf("%v\nshows a secret", problems)
	}
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func newSigner(t *testing.T, isCA bool) (certificate, key string) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "lab"}, IsCA: isCA, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
