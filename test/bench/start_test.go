//go:build bench && linux

package bench

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/lab/tap"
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

func confirmToStart(b *testing.B, t *table) {
	for _, args := range [][]string{nil, {"--parallel", "1"}} {
		r := rig.New(b)
		realSizes(r)
		// The lab hashes its archives when first asked, as no real mirror has to.
		runUntil(r, stepid.Tools, engine.KindProgress, "--only", stepid.Tools)
		r.Check(errors.Join(os.RemoveAll(r.CacheDir()), os.RemoveAll(r.StateDir())))
		syscall.Sync()

		r.Env = append(r.Env, setting[int64]("DOWNLOAD_RATE", downloadRate), setting[int64]("UPLOAD_RATE", uploadRate),
			setting("BUILD_TIME", buildTime), setting("TASK_TIME", taskTime), setting("LATENCY", latency))
		if args == nil {
			r.Env = append(r.Env, setting("PROFILE", *startProfile))
		}
		run := runUntil(r, stepid.Boot, engine.KindDone, append(args, realPace)...)
		requests, err := r.Requests()
		r.Check(err)
		start := slices.IndexFunc(requests, func(q tap.Entry) bool { return strings.HasSuffix(q.Path, "/status/start") })
		took := requests[start].Time.Sub(run.began)

		// Each stage can start only when the one before it has ended.
		download, upload := transferTime(installerSize+clientSize, downloadRate), transferTime(isoSize, uploadRate)
		built := run.last(stepid.Image, engine.KindLog)
		build := built - run.first(stepid.Image, engine.KindLog)
		limit := download + build + upload + taskTime
		measured := row{
			measure: "confirm to VM start, cold cache", result: fmt.Sprintf("%s = %.3f x", show(took), ratio(took, limit)), baseline: show(limit) + " unavoidable",
			target: "<= 1.05 x", met: ratio(took, limit) <= 1.05,
		}
		if args != nil {
			measured.measure, measured.target = "  with --parallel 1", ""
		} else {
			checked, fetched := run.first(stepid.Preflight, engine.KindDone), run.first(stepid.Tools, engine.KindDone)
			hashed, uploaded := run.first(stepid.Image, engine.KindDone), run.first(stepid.Upload, engine.KindDone)
			t.note("Unavoidable: download %s + the installer's own run %s + upload %s + Proxmox's copy %s.", show(download), show(build), show(upload), show(taskTime))
			t.note("Beyond that: checks %s, tools %s, starting the installer %s, hashing the ISO %s, upload %s, attach to start %s.",
				show(checked), show(fetched-checked-download), show(built-build-fetched), show(hashed-built), show(uploaded-hashed-upload-taskTime), show(took-uploaded))
		}
		t.add(measured)
		r.Check(errors.Join(os.RemoveAll(r.CacheDir()), os.RemoveAll(r.StateDir())))
	}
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
