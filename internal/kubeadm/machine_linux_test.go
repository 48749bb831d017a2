package kubeadm

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/proc"
	"snowiz/internal/remote"
)

// machine runs the real scripts in the real sh, with no privileges. Every absolute path in a script is moved
// under a temporary root, PATH too, so a script finds only the harmless tools and the stubs that are put there.
type machine struct {
	Node
	t    *testing.T
	root string
	log  strings.Builder // what the scripts have said to the user
}

const harmlessTools = `awk base64 cat chmod chown cmp cut date df env find flock getconf grep head id install ln ls mkdir mv paste
	rm sed seq setsid sh sha256sum sort stat tail tar timeout tr uname`

var absolutePath = regexp.MustCompile(`(^|[\s"'=:<>(-])(/(?:bin|boot|etc|home|lib|opt|proc|root|run|sbin|srv|sys|tmp|usr|var)\b)`)

// newMachine returns a fresh Debian with systemd, which carries the marker of m.Owner.
func newMachine(t *testing.T) *machine {
	t.Parallel()
	m := &machine{t: t, root: t.TempDir()}
	events := engine.NewStream(func(text string) string { return text }, func(e engine.Event) { m.log.WriteString(e.Text + "\n") })
	m.Node = Node{remote.Host{Runner: m.ssh, Target: "node", Root: true}, Owner{"install", "build", "k8s.lab.example"}, events.Reporter("step")}
	for _, tool := range strings.Fields(harmlessTools) {
		m.link("/usr/bin/"+tool, m.realTool(tool))
	}
	m.link("/usr/bin/true", m.realTool("true"))
	m.link("/usr/bin/sync", m.realTool("true"))
	m.link("/usr/bin/sleep", m.realTool("true"))
	m.stub("sudo", `shift; SUDO_USER=$(id -un) exec "$@"`)
	m.stub("getent", `echo "$2:x:1000:1000::/home/ops:/bin/sh"`)
	m.stub("systemctl", "")
	m.write("/run/systemd/system/.keep", "", "/var/lib/.keep", "", "/home/ops/.profile", "", markerFile, m.Owner.String()+"\n",
		"/proc/meminfo", "MemTotal: 4000 kB\n", "/proc/stat", "btime 1700000000\n", "/proc/filesystems", "nodev overlay\n")
	return m
}

const markerFile = pkiDir + "snowiz-owner"

// ssh runs the command that ssh would have sent.
func (m *machine) ssh(ctx context.Context, c proc.Command) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", m.intoRoot(c.Args[len(c.Args)-1]))
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = m.root, c.Stdin, &stdout, &stderr
	cmd.Env = []string{"PATH=" + m.root + "/usr/bin", "ROOT=" + m.root, "SSH_CONNECTION=192.0.2.100 50000 192.0.2.50 22"}
	err := cmd.Run()
	_, _ = io.WriteString(c.Stdout, m.outOfRoot(stdout.String()))
	_, _ = io.WriteString(c.Stderr, m.outOfRoot(stderr.String()))
	return err
}

func (m *machine) intoRoot(text string) string {
	return absolutePath.ReplaceAllString(text, "${1}"+m.root+"${2}")
}

func (m *machine) outOfRoot(text string) string { return strings.ReplaceAll(text, m.root, "") }

func (m *machine) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// fails ends the test unless there is an error with this text.
func (m *machine) fails(err error, text string) {
	m.t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		m.t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

func (m *machine) realTool(name string) string {
	path, err := exec.LookPath(name)
	m.check(err)
	return path
}

func (m *machine) link(path, target string) {
	m.check(os.MkdirAll(filepath.Dir(m.root+path), 0o755))
	m.remove(path)
	m.check(os.Symlink(target, m.root+path))
}

// stub installs a program, as shell text.
func (m *machine) stub(name, text string) {
	stub, err := filepath.Abs("testdata/stub.sh")
	m.check(err)
	m.write("/stubs/"+name, text)
	m.link("/usr/bin/"+name, stub)
}

// write takes paths, each followed by its content.
func (m *machine) write(pairs ...string) {
	for i := 0; i < len(pairs); i += 2 {
		m.check(os.MkdirAll(filepath.Dir(m.root+pairs[i]), 0o755))
		m.check(os.WriteFile(m.root+pairs[i], []byte(m.intoRoot(pairs[i+1])), 0o755))
	}
}

func (m *machine) remove(path string) { m.check(os.RemoveAll(m.root + path)) }

const absent = "(no such file)"

func (m *machine) read(path string) string {
	data, err := os.ReadFile(m.root + path)
	if errors.Is(err, fs.ErrNotExist) {
		return absent
	}
	m.check(err)
	return m.outOfRoot(string(data))
}

// holds takes paths, each followed by the content that it must have, or by absent.
func (m *machine) holds(pairs ...string) {
	m.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := m.read(pairs[i]); got != pairs[i+1] {
			m.t.Errorf("%s holds %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
}

func (m *machine) mentions(path string, texts ...string) {
	m.t.Helper()
	for _, text := range texts {
		if got := m.read(path); !strings.Contains(got, text) {
			m.t.Errorf("%s lacks %q:\n%s", path, text, got)
		}
	}
}

func (m *machine) hasMode(path string, want fs.FileMode) {
	m.t.Helper()
	info, err := os.Stat(m.root + path)
	if m.check(err); info.Mode().Perm() != want {
		m.t.Errorf("%s has the mode %v, want %v", path, info.Mode().Perm(), want)
	}
}

// called fails the test unless these were all the calls of a stub, given by their arguments.
func (m *machine) called(program string, want ...string) {
	m.t.Helper()
	var got []string
	for line := range strings.Lines(m.read("/calls")) {
		if args, found := strings.CutPrefix(line, program+" "); found {
			got = append(got, strings.TrimSpace(args))
		}
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		m.t.Errorf("%s was called with %q, want %q", program, got, want)
	}
}

func (m *machine) inspect(sysctls ...string) Report {
	m.t.Helper()
	report, err := m.Inspect(m.t.Context(), sysctls)
	m.check(err)
	return report
}
