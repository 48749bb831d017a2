package lab_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
	"snowiz/internal/proc"
)

// dial returns "open", or why not.
func (b *testLab) dial(address string) string {
	conn, err := b.Dial(b.t.Context(), "tcp", address)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	return "open"
}

func TestOnlyTheLabIsReachable(t *testing.T) {
	b := open(t, lab.Options{})
	b.expect(b.dial("pve1.lab.example:8006"), "open")
	b.expect(b.dial("nas.lab.example:80"), "connection refused")
	b.expect(b.dial("192.0.2.50:22"), "no route to host")
	b.expect(b.dial("elsewhere.example:443"), "no such host")

	run := b.Runner(func(context.Context, proc.Command) error { return errors.New("it ran") })
	if err := run(t.Context(), proc.Command{Path: "nmstatectl"}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("nmstatectl: %v", err)
	}
	b.expect(run(t.Context(), proc.Command{Path: must(os.Executable())}), "not from its mirror")
}

func TestOpenRefusesBadSettings(t *testing.T) {
	for name, value := range map[string]string{"SNOWIZ_LAB_ISO_SIZE": "big", "SNOWIZ_LAB_INJECT": "a:b", "SNOWIZ_LAB_LATENCY": "5"} {
		_, err := lab.Open(lab.Options{Dir: t.TempDir(), Getenv: func(key string) string { return map[string]string{name: value}[key] }})
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%s: %v", name, value, err)
		}
	}
	if _, err := lab.Open(lab.Options{Dir: t.TempDir(), Fault: "fire"}); err == nil || !strings.Contains(err.Error(), "vm-deleted") {
		t.Errorf("unknown fault: %v", err)
	}
}

func TestReopeningAndReadingChangeNothing(t *testing.T) {
	b := open(t, lab.Options{})
	path := filepath.Join(b.Dir(), "world.json")
	before := must(os.Stat(path))
	if err := os.WriteFile(b.AnswersPath(), []byte("edited"), 0o600); err != nil {
		t.Fatal(err)
	}
	b = open(t, lab.Options{Dir: b.Dir()})
	b.expect(b.pve("GET", "/cluster/resources", ""), "200 ")
	b.expect(b.opnsense("settings/searchHostOverride", "{}"), "200 ")
	b.expect(b.dme("GET", "", ""), "200 ")
	b.expect(string(must(os.ReadFile(b.AnswersPath()))), "edited")
	if !os.SameFile(before, must(os.Stat(path))) {
		t.Error("world.json was replaced")
	}
	shared := string(must(os.ReadFile(path))) + string(must(os.ReadFile(filepath.Join(b.Dir(), "requests.jsonl"))))
	for _, entry := range must(os.ReadDir(filepath.Join(b.Dir(), "secrets"))) {
		if strings.Contains(shared, b.secret(entry.Name())) {
			t.Errorf("%s is in the world or the request log", entry.Name())
		}
	}
	_ = fs.WalkDir(os.DirFS(b.Dir()), ".", func(path string, entry fs.DirEntry, _ error) error {
		if mode := must(entry.Info()).Mode(); path != "." && mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return nil
	})
}

func TestLabsShareAFolder(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			l := must(lab.Open(lab.Options{Dir: dir}))
			defer l.Close()
			if err := l.Update(func(w *world.World) { w.VMs = append(w.VMs, &world.VM{ID: 200 + i}) }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	b := open(t, lab.Options{Dir: dir})
	if n := len(b.world().VMs); n != 10 {
		t.Errorf("%d VMs, want 10", n)
	}
	b.expect(b.pve("GET", "/version", ""), "200 ")
}

const createPoint = "proxmox:POST:/api2/json/nodes/pve1/qemu#1"

func TestInjection(t *testing.T) {
	for mode, created := range map[string]bool{"500": false, "drop": false, "hang": false, "lost": true} {
		t.Run(mode, func(t *testing.T) {
			b := open(t, lab.Options{}, "SNOWIZ_LAB_INJECT", createPoint+":"+mode)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			r := must(http.NewRequestWithContext(ctx, http.MethodPost, proxmoxURL+qemu, strings.NewReader("vmid=102")))
			r.Header.Set("Authorization", b.token())
			status := make(chan int, 1)
			go func() {
				defer close(status)
				if response, err := b.client.Do(r); err == nil {
					status <- response.StatusCode
					_ = response.Body.Close()
				}
			}()
			if mode == "hang" {
				b.eventually("the request", func() bool { return len(must(b.Requests())) > 0 })
				cancel()
			}
			if want, _ := strconv.Atoi(mode); <-status != want || (b.world().VM(102) != nil) != created {
				t.Errorf("wrong status, or VM: %v", b.world().VM(102))
			}
			b.succeed("POST", qemu, "vmid=103")
		})
	}
}

func TestFullDiskLasts(t *testing.T) {
	b := open(t, lab.Options{}, "SNOWIZ_LAB_FULL", "before:state:a#2")
	for i, what := range []string{"a", "b", "a", "b"} {
		wrote := false
		err := b.Around(what, func() error { wrote = true; return nil })
		if full := i >= 2; errors.Is(err, syscall.ENOSPC) != full || wrote == full {
			t.Errorf("write %d: %v, wrote %v", i, err, wrote)
		}
	}
}

func TestKillPoints(t *testing.T) {
	if dir := os.Getenv("VICTIM_LAB"); dir != "" {
		open(t, lab.Options{Dir: dir}).succeed("POST", qemu, "vmid=102")
		return
	}
	for side, created := range map[string]bool{"before:": false, "after:": true} {
		b := open(t, lab.Options{InstallTime: time.Second})
		list := filepath.Join(b.Dir(), "points")
		victim := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestKillPoints$")
		victim.Env = append(os.Environ(), "VICTIM_LAB="+b.Dir(), "SNOWIZ_LAB_KILL="+side+createPoint, "SNOWIZ_LAB_POINTS="+list)
		b.expect(victim.Run(), "signal: killed")
		if points := string(must(os.ReadFile(list))); !strings.HasSuffix(points, side+createPoint+"\n") || (b.world().VM(102) != nil) != created {
			t.Errorf("killed %s the write: VM %v, points %q", side, b.world().VM(102), points)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		_ = must(lab.Open(lab.Options{Dir: dir})).Close()
	}
}
