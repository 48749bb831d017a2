//go:build integration

package integration

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// The addresses of the LAN that guest/lan.sh makes.
const (
	lanGateway = "192.0.2.1"
	lanProxmox = "192.0.2.10"
	lanGuest   = "192.0.2.50"
)

// onGuestLAN runs body on a LAN with no route out, with a scratch folder that holds the built
// snowiz. The test's binary is started again in there, so a test must call it once and do nothing else.
func onGuestLAN(t *testing.T, body func(dir string)) {
	if dir := os.Getenv("GUEST_DIR"); dir != "" {
		body(dir)
		return
	}
	dir := t.TempDir()
	runProgram(t, "go", "build", "-o", dir, "snowiz/cmd/snowiz")
	lan := exec.CommandContext(t.Context(), "guest/lan.sh", dir, guestImageDir(t), os.Args[0],
		"-test.v", "-test.run=^"+regexp.QuoteMeta(t.Name())+"$", fmt.Sprint("-test.short=", testing.Short()))
	lan.Stdout, lan.Stderr = t.Output(), t.Output()
	if err := lan.Run(); err != nil {
		t.Fatal(err)
	}
}

func runProgram(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
	return strings.TrimSpace(string(out))
}

// guestImageDir returns the folder with the guest's disk and apt repository. It is built once
// for each version of the scripts that build it.
func guestImageDir(t *testing.T) string {
	t.Helper()
	if os.Getenv("TOOLS") == "" || os.Geteuid() != 0 {
		t.Fatal("the real guest needs root and TOOLS: run `make integration` as root")
	}
	scripts := []string{"guest/image.sh", "guest/disk.sh"}
	digest := sha256.New()
	for _, script := range scripts {
		text, err := os.ReadFile(script)
		noError(t, err)
		digest.Write(text)
	}
	cache := filepath.Join(os.Getenv("TOOLS"), "guest")
	dir := filepath.Join(cache, fmt.Sprintf("%.8x", digest.Sum(nil)))
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	start, unfinished := time.Now(), dir+".new"
	runProgram(t, "rm", "-rf", "--one-file-system", cache)
	noError(t, os.MkdirAll(unfinished, 0o755))
	for _, script := range scripts {
		runProgram(t, script, unfinished)
	}
	noError(t, os.Rename(unfinished, dir))
	t.Logf("built the guest's image in %s", time.Since(start).Round(time.Second))
	return dir
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lanMirror is http://mirror.lab.test: the cloud image, the apt repository, and the Kubernetes
// programs on PATH, laid out as on their download site.
type lanMirror struct {
	version string      // of those programs, such as v1.34.3
	aptDown atomic.Bool // connections to the apt repository are dropped
}

func serveLANMirror(t *testing.T) *lanMirror {
	m := &lanMirror{version: runProgram(t, "kubeadm", "version", "-o", "short")}
	files := http.FileServer(http.Dir(filepath.Join(guestImageDir(t), "www")))
	releases := http.NewServeMux()
	releases.HandleFunc("/release/stable-"+m.stream()+".txt", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, m.version) })
	for _, name := range []string{"kubeadm", "kubelet", "kubectl"} {
		file, err := exec.LookPath(name)
		noError(t, err)
		sum, _, _ := strings.Cut(runProgram(t, "sha256sum", file), " ")
		address := path.Join("/release", m.version, "bin/linux/amd64", name)
		releases.HandleFunc(address, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, file) })
		releases.HandleFunc(address+".sha256", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, sum) })
	}
	listener, err := net.Listen("tcp", lanGateway+":80")
	noError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, "/release/"):
			releases.ServeHTTP(w, r)
		case strings.HasPrefix(r.URL.Path, "/debian/") && m.aptDown.Load():
			panic(http.ErrAbortHandler)
		default:
			files.ServeHTTP(w, r) // not through a ServeMux, whose redirect would garble apt's /debian/./NAME
		}
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return m
}

// stream returns the version without its "v" and its patch number.
func (m *lanMirror) stream() string { return m.version[1:strings.LastIndex(m.version, ".")] }
