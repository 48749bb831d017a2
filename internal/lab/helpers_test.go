package lab_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"snowiz/internal/lab"
	"snowiz/internal/lab/certs"
	"snowiz/internal/lab/world"
)

const keyfile = `[connection]
id=eth0
type=802-3-ethernet
interface-name=eth0
[ipv4]
method=manual
address0=192.0.2.50/24
route0=0.0.0.0/0,192.0.2.1
dns=192.0.2.1
`

// TestMain lets the test binary stand in for snowiz: as a simulated program, as
// nmstatectl, and as a run that the lab kills.
func TestMain(m *testing.M) {
	if code, ok := lab.RunProgram(os.Args, os.Getenv, os.Stdout, os.Stderr); ok {
		os.Exit(code)
	}
	if os.Args[0] == "nmstatectl" {
		fmt.Printf("NetworkManager:\n- [eth0.nmconnection, %q]\n", keyfile)
		return
	}
	m.Run()
}

// testLab is a lab and a bare HTTP client, which shares no code with snowiz's own.
type testLab struct {
	*lab.Lab
	t      *testing.T
	client *http.Client
}

// open opens a lab; env holds pairs of a name and a value.
func open(t *testing.T, o lab.Options, env ...string) *testLab {
	t.Helper()
	if o.Dir == "" {
		o.Dir = t.TempDir()
	}
	o.Self = must(os.Executable())
	o.Getenv = func(name string) string {
		for i := 0; i < len(env); i += 2 {
			if env[i] == name {
				return env[i+1]
			}
		}
		return os.Getenv(name)
	}
	l, err := lab.Open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	keys, roots := must(certs.KeysFile(o.Dir).Read()), l.Roots()
	roots.AppendCertsFromPEM([]byte(keys.Proxmox.Cert + keys.OPNsense.Cert))
	return &testLab{l, t, &http.Client{Transport: &http.Transport{DialContext: l.Dial, TLSClientConfig: &tls.Config{RootCAs: roots}}}}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *testLab) secret(name string) string {
	return strings.TrimSpace(string(must(os.ReadFile(filepath.Join(b.Dir(), "secrets", name)))))
}

func (b *testLab) world() *world.World { return must(b.World()) }

func (b *testLab) update(change func(*world.World)) {
	b.t.Helper()
	if change == nil {
		return
	}
	if err := b.Update(change); err != nil {
		b.t.Fatal(err)
	}
}

// response is an HTTP response, read to its end.
type response struct {
	status, body string
	header       http.Header
}

func (a response) String() string { return a.status + " " + a.body }

// get returns a field of a JSON body, as text.
func (a response) get(path ...string) string {
	var value any
	_ = json.Unmarshal([]byte(a.body), &value)
	for _, key := range path {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return fmt.Sprint(value)
}

// try sends a request; header holds pairs of a name and a value.
func (b *testLab) try(method, url, body string, header ...string) (response, error) {
	r := must(http.NewRequestWithContext(b.t.Context(), method, url, strings.NewReader(body)))
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	resp, err := b.client.Do(r)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	return response{resp.Status, string(data), resp.Header}, err
}

func (b *testLab) do(method, url, body string, header ...string) response {
	b.t.Helper()
	a, err := b.try(method, url, body, header...)
	if err != nil {
		b.t.Fatal(err)
	}
	return a
}

// expect fails unless got, printed, holds each of the texts.
func (b *testLab) expect(got any, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if !strings.Contains(fmt.Sprint(got), text) {
			b.t.Fatalf("got %.2000v\nwant it to hold %q", fmt.Sprint(got), text)
		}
	}
}

func (b *testLab) eventually(what string, done func() bool) {
	b.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatal("still waiting for ", what)
		}
	}
}
