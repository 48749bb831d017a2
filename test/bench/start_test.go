//go:build bench && linux

package bench

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps/stepid"
	"snowiz/test/rig"
)

// These are the speeds of a fast home network: with slower links or a longer build, snowiz's own time would count for less.
const (
	downloadRate = 500e6 / 8
	uploadRate   = 1e9 / 8
	buildTime    = 10 * time.Second
	taskTime     = time.Second
	latency      = 5 * time.Millisecond
)

var startProfile = flag.String("startprofile", "", "write snowiz's CPU profile from confirm to VM start to this absolute `path`")

func transferTime(size, rate float64) time.Duration {
	return time.Duration(size / rate * float64(time.Second))
}

// realSizes gives a lab's files the sizes of a real release. Its programs are
// filled with samples of snowiz, so that they compress as a Go program does.
func realSizes(r *rig.Rig) {
	program, err := os.ReadFile(rig.Binary())
	r.Check(err)
	const piece, every = 64 << 10, 8
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	for ; len(program) >= every*piece; program = program[every*piece:] {
		_, _ = zip.Write(program[:piece])
	}
	filler := filepath.Join(r.Home, "filler.gz")
	r.Check(errors.Join(zip.Close(), os.WriteFile(filler, packed.Bytes(), 0o600)))
	r.Env = append(r.Env, setting("FILLER", filler),
		setting[int64]("INSTALLER_SIZE", installerSize), setting[int64]("CLIENT_SIZE", clientSize), setting[int64]("ISO_SIZE", isoSize))
}

// coldLab returns a lab of real sizes and speeds, whose cache is empty.
func coldLab(b *testing.B) *rig.Rig {
	r := rig.New(b)
	realSizes(r)
	// The lab hashes its archives when first asked, as no real mirror has to.
	runUntil(r, stepid.Tools, engine.KindProgress, "--only", stepid.Tools)
	emptyFolders(r)
	r.Env = append(r.Env, setting[int64]("DOWNLOAD_RATE", downloadRate), setting[int64]("UPLOAD_RATE", uploadRate),
		setting("BUILD_TIME", buildTime), setting("TASK_TIME", taskTime), setting("LATENCY", latency))
	return r
}

func emptyFolders(r *rig.Rig) {
	r.Check(errors.Join(os.RemoveAll(r.CacheDir()), os.RemoveAll(r.StateDir())))
	syscall.Sync()
}

// starts returns when each VM was asked to start.
func starts(r *rig.Rig) (times []time.Time) {
	requests, err := r.Requests()
	r.Check(err)
	for _, q := range requests {
		if strings.HasSuffix(q.Path, "/status/start") {
			times = append(times, q.Time)
		}
	}
	return times
}

// chain is what no program can avoid before a VM starts. Each link can begin only when the one before it has ended.
type chain struct{ download, build, upload time.Duration }

func chainOf(run timeline) chain {
	build := run.last(stepid.Image, engine.KindLog) - run.first(stepid.Image, engine.KindLog)
	return chain{transferTime(installerSize+clientSize, downloadRate), build, transferTime(isoSize, uploadRate)}
}

func (c chain) length() time.Duration { return c.download + c.build + c.upload + taskTime }

func (c chain) row(measure string, took time.Duration, target float64) row {
	times := ratio(took, c.length())
	return row{measure, fmt.Sprintf("%s = %.3f x", show(took), times), show(c.length()) + " chain", fmt.Sprintf("<= %.2f x", target), times <= target}
}

func confirmToStart(b *testing.B, t *table) {
	const runs = 3
	for i := range runs {
		r := coldLab(b)
		r.Env = append(r.Env, setting("PROFILE", *startProfile))
		run := runUntil(r, stepid.Boot, engine.KindDone, realPace)
		took, c := starts(r)[0].Sub(run.began), chainOf(run)
		t.add(c.row(fmt.Sprintf("file to VM start, cold cache, run %d", i+1), took, 1.05))
		checked, fetched := run.first(stepid.Preflight, engine.KindDone), run.first(stepid.Tools, engine.KindDone)
		built, hashed, uploaded := run.last(stepid.Image, engine.KindLog), run.first(stepid.Image, engine.KindDone), run.first(stepid.Upload, engine.KindDone)
		t.note("Run %d. The chain: download %s + the installer's own run %s + upload %s + Proxmox's copy %s.", i+1, show(c.download), show(c.build), show(c.upload), show(taskTime))
		t.note("Beyond that: checks %s, tools %s, starting the installer %s, hashing the ISO %s, upload %s, attach to start %s.",
			show(checked), show(fetched-checked-c.download), show(built-c.build-fetched), show(hashed-built), show(uploaded-hashed-c.upload-taskTime), show(took-uploaded))
		emptyFolders(r)
	}
}

func wizardToStart(b *testing.B, t *table) {
	const inTheForms = 15 * time.Second
	r := coldLab(b)
	defer emptyFolders(r)
	snowiz := startOnTerminal(r, r.Command(realPace, r.AnswersPath()))
	defer snowiz.kill()
	snowiz.await("checks passed")
	go io.Copy(io.Discard, snowiz.window) //nolint:errcheck // it ends with the terminal
	time.Sleep(inTheForms)
	run := timeline{began: time.Now()}
	_, err := snowiz.window.WriteString("\r")
	r.Check(err)
	for starts(r) == nil {
		if time.Sleep(time.Second); time.Since(run.began) > 2*time.Minute {
			b.Fatal("the VM has not started")
		}
	}
	log, err := r.Cluster("sno").ReadFile(state.LogFile)
	r.Check(err)
	for line := range bytes.Lines(log) {
		if e := (engine.Event{}); json.Unmarshal(line, &e) == nil {
			run.events = append(run.events, e)
		}
	}
	t.add(chainOf(run).row("wizard, 15 s in the forms: confirm to VM start", starts(r)[0].Sub(run.began), 0.80))
}

// threeNodes returns the pairs for Answer that ask for three control planes on one Proxmox node.
func threeNodes() []string {
	return append(rig.ThreeControlPlanes(), "vm.memory", "16GiB",
		"nodes", "[{name: cp2, role: control-plane, address: 192.0.2.51}, {name: cp3, role: control-plane, address: 192.0.2.52}]")
}

func threeNodesToStart(b *testing.B, t *table) {
	lastStart := func(answers ...string) time.Duration {
		r := coldLab(b)
		defer emptyFolders(r)
		r.Answer(answers...)
		run := runUntil(r, stepid.Install, engine.KindStart, realPace)
		return slices.MaxFunc(starts(r), time.Time.Compare).Sub(run.began)
	}
	one, three := lastStart(), lastStart(threeNodes()...)
	t.add(row{"three nodes to the last VM's start", fmt.Sprintf("%s = %.3f x", show(three), ratio(three, one)), show(one) + " one node", "<= 1.15 x", ratio(three, one) <= 1.15})
}

func secondCluster(b *testing.B, t *table) {
	r := rig.New(b)
	archives := func(install func()) (n int) {
		before, err := r.Requests()
		r.Check(err)
		install()
		after, err := r.Requests()
		r.Check(err)
		for _, q := range after[len(before):] {
			if q.Service == "mirror" && strings.HasSuffix(q.Path, ".tar.gz") {
				n++
			}
		}
		return n
	}
	first := archives(func() { r.Install().Exits(0) })
	r.Answer("cluster.name", "second", "node.address", "192.0.2.51/24", "proxmox.node", "pve2")
	second := archives(func() { r.Install().Exits(0) })
	t.add(row{"second cluster of one release", fmt.Sprintf("%d archives", second), fmt.Sprintf("%d for the first", first), "none", first > 0 && second == 0})
}
