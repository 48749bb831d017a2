package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/state"
)

// patience ends a run that hangs. It is no measure of speed.
const patience = 3 * time.Minute

// Rig is one lab, and a user with a home folder of their own.
type Rig struct {
	*lab.Lab
	T    testing.TB
	Home string
	// Flags and Env are added to every run. A later flag wins over these.
	Flags, Env []string
}

// New makes a fresh lab whose installs take no time.
func New(t testing.TB) *Rig {
	t.Helper()
	return open(t, t.TempDir())
}

func open(t testing.TB, home string) *Rig {
	t.Helper()
	l, err := lab.Open(lab.Options{Dir: filepath.Join(home, "lab"), Self: Binary()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return &Rig{Lab: l, T: t, Home: home, Flags: []string{"--demo=" + l.Dir(), "--demo-time=0", "--stall-timeout=1m"}}
}

// Command returns snowiz, ready to start. It is killed when the test ends.
func (r *Rig) Command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	r.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, Binary(), slices.Concat(r.Flags, args)...)
	cmd.Dir = r.Home
	cmd.Env = append([]string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE")}, r.Env...)
	return cmd
}

// Run runs snowiz to its end.
func (r *Rig) Run(args ...string) Result {
	r.T.Helper()
	return r.Start(r.Command(args...))()
}

// Start starts a Command, and returns the function that waits for its end.
func (r *Rig) Start(cmd *exec.Cmd) func() Result {
	r.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	r.Check(cmd.Start())
	return func() Result {
		_ = cmd.Wait() // the exit code says as much
		return Result{t: r.T, Args: cmd.Args[1:], Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
	}
}

// Install runs the lab's answers file without prompts.
func (r *Rig) Install(args ...string) Result {
	r.T.Helper()
	return r.Run(append([]string{"--non-interactive", r.AnswersPath()}, args...)...)
}

// Answer changes the lab's answers file: key, text, key, text. Empty text unsets.
func (r *Rig) Answer(pairs ...string) {
	r.T.Helper()
	r.WriteAnswers(r.AnswersPath(), pairs...)
}

// Kubernetes returns the pairs for Answer that ask for plain Kubernetes.
func Kubernetes() []string {
	return []string{"cluster.distribution", "kubernetes", "cluster.version", "1.34", "cluster.pullSecret", "", "vm.cores", "", "vm.memory", "", "vm.disk", ""}
}

// WriteAnswers writes a changed copy of the lab's answers file.
func (r *Rig) WriteAnswers(path string, pairs ...string) {
	r.T.Helper()
	draft, problems := answers.ReadFile(r.AnswersPath())
	r.Check(problems.Err())
	for pair := range slices.Chunk(pairs, 2) {
		draft.Set(pair[0], pair[1])
	}
	r.Check(os.WriteFile(path, draft.Marshal(), 0o600))
}

// Check ends the test on an error.
func (r *Rig) Check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// Stage changes the world.
func (r *Rig) Stage(change func(*world.World)) {
	r.T.Helper()
	r.Check(r.Update(change))
}

// Now returns the world as it is.
func (r *Rig) Now() *world.World {
	r.T.Helper()
	w, err := r.World()
	r.Check(err)
	return w
}

// Inventory returns the world's VMs, ISOs and records as text, for comparing.
func (r *Rig) Inventory() string {
	w := r.Now()
	data, _ := json.MarshalIndent(world.World{VMs: w.VMs, ISOs: w.ISOs, Records: w.Records, PiHole: world.PiHole{Hosts: w.PiHole.Hosts, Lines: w.PiHole.Lines}}, "", " ")
	return string(data)
}

// OwnVMs returns the VMs that were not there before snowiz.
func (r *Rig) OwnVMs() []*world.VM {
	return slices.DeleteFunc(slices.Clone(r.Now().VMs), func(vm *world.VM) bool { return vm.Foreign })
}

// Writes lists every request so far that changed the world.
func (r *Rig) Writes() []string {
	r.T.Helper()
	requests, err := r.Requests()
	r.Check(err)
	var writes []string
	for _, q := range requests {
		if q.Write {
			writes = append(writes, q.Service+" "+q.Method+" "+q.Path)
		}
	}
	return writes
}

// WritesNothing fails the test if work changes the world.
func (r *Rig) WritesNothing(work func()) {
	r.T.Helper()
	before := len(r.Writes())
	work()
	if writes := r.Writes()[before:]; len(writes) > 0 {
		r.T.Errorf("the world was written to:\n%s", strings.Join(writes, "\n"))
	}
}

// Cluster returns a cluster's state folder, for reading.
func (r *Rig) Cluster(name string) *state.Cluster {
	r.T.Helper()
	cluster, err := state.Store{Root: r.StateDir()}.OpenReadOnly(name)
	r.Check(err)
	return cluster
}

// Await waits for a condition.
func (r *Rig) Await(what string, holds func() bool) {
	r.T.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.T.Fatalf("still waiting for %s", what)
		}
	}
}
