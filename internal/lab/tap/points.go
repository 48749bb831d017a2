package tap

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const (
	before = "before:"
	after  = "after:"

	injectError = "500"
	injectDrop  = "drop"
	injectLost  = "lost"
	injectHang  = "hang"
)

// volatile matches what differs between two runs: tasks, UUIDs, builds, ISO names, hashes, tokens and record IDs.
var volatile = regexp.MustCompile(`UPID:[^/]+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[^/]+\.(iso|qcow2)$|(csr|bootstrap-token|node-joiner)-\w+|sha256~[\w-]+|\d{8}-\d{6}-[0-9a-f]{6}|[0-9a-f]{8,}`)

// Points names the moments of a run, and acts on those that the environment picks.
//
//	proxmox:POST:/api2/json/nodes/pve1/qemu#1         a request, for SNOWIZ_LAB_INJECT
//	before:proxmox:POST:/api2/json/nodes/pve1/qemu#1  either side of a write, for SNOWIZ_LAB_KILL
//	after:state:state.json#3                          the same for a state write
//	before:state:state.json#3                         also for SNOWIZ_LAB_FULL
//
// With SNOWIZ_LAB_BY_STEP set, a name also has its step, and is numbered within that step.
// It is then the same in every run that takes one step at a time, wherever the run began.
//
//	begin@vm#1                                        the start of a step, for SNOWIZ_LAB_KILL
//	after:state:state.json@vm#1
type Points struct {
	list, kill, full, inject, mode string
	byStep                         bool

	mu     sync.Mutex
	step   string // empty until the first step begins
	seen   map[string]int
	isFull bool
}

// NewPoints reads the hooks from the environment.
func NewPoints(getenv func(string) string) (*Points, error) {
	p := &Points{
		list: getenv("SNOWIZ_LAB_POINTS"), kill: getenv("SNOWIZ_LAB_KILL"),
		full: strings.TrimPrefix(getenv("SNOWIZ_LAB_FULL"), before), seen: map[string]int{},
		byStep: getenv("SNOWIZ_LAB_BY_STEP") != "",
	}
	if text := getenv("SNOWIZ_LAB_INJECT"); text != "" {
		i := strings.LastIndex(text, ":")
		if i < 0 || !slices.Contains([]string{injectError, injectDrop, injectLost, injectHang}, text[i+1:]) {
			return nil, fmt.Errorf("SNOWIZ_LAB_INJECT is %q; it must end in :500, :drop, :lost or :hang", text)
		}
		p.inject, p.mode = text[:i], text[i+1:]
	}
	return p, nil
}

// Around runs a write to snowiz's state between two points.
func (p *Points) Around(what string, write func() error) error {
	point := p.next("state:" + what)
	p.pass(before + point)
	p.mu.Lock()
	p.isFull = p.isFull || point == p.full
	full := p.isFull
	p.mu.Unlock()
	if full {
		return &fs.PathError{Op: "write", Path: what, Err: syscall.ENOSPC}
	}
	defer p.pass(after + point)
	return write()
}

// ByStep reports whether points are named by step.
func (p *Points) ByStep() bool { return p.byStep }

// BeginStep passes the point at which a step begins, if points are named by step.
func (p *Points) BeginStep(id string) {
	if !p.byStep {
		return
	}
	p.mu.Lock()
	p.step = id
	p.mu.Unlock()
	p.pass(p.next("begin"))
}

// Child lists a program that is about to start, with its arguments.
func (p *Points) Child(argv []string) { p.record(fmt.Sprintf("child:%q", argv)) }

// next numbers an occurrence of name, within this process.
func (p *Points) next(name string) string {
	name = strings.ReplaceAll(volatile.ReplaceAllString(name, "ID"), " ", "-")
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byStep {
		name += "@" + p.step
	}
	p.seen[name]++
	return fmt.Sprintf("%s#%d", name, p.seen[name])
}

func (p *Points) record(point string) {
	if p.list != "" {
		_ = AppendLine(p.list, point) // on an error, the test that asked for the list fails for the missing line
	}
}

func (p *Points) pass(point string) {
	p.record(point)
	if point == p.kill {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {} // the signal may take a moment, and nothing more may happen
	}
}

func (p *Points) injection(point string) string {
	if point == p.inject {
		return p.mode
	}
	return ""
}
