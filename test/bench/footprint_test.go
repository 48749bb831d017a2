//go:build bench && linux

package bench

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"time"

	"snowiz/internal/lab/world"
	"snowiz/internal/state"
	"snowiz/test/rig"
)

// The lab's servers run inside the measured process, so these figures are upper
// bounds. The simulated installer is a child, and is not counted.

func startPanes(r *rig.Rig, args ...string) onTerminal {
	return startOnTerminal(r, r.Command(append(args, "--non-interactive", "--output=tui", r.AnswersPath())...))
}

func peakMemory(b *testing.B, t *table) {
	const limit, logLines = 50, 50_000
	peak := func(scale int64, answers ...string) float64 {
		r := rig.New(b)
		r.Answer(answers...)
		realSizes(r)
		r.Env = append(r.Env, setting("ISO_SIZE", scale*isoSize), setting("LOG_FLOOD", scale*logLines),
			setting[int64]("DOWNLOAD_RATE", 0), setting[int64]("UPLOAD_RATE", 0), setting[time.Duration]("BUILD_TIME", 0))
		snowiz := startPanes(r, "--demo-time=15s")
		go io.Copy(io.Discard, snowiz.window) //nolint:errcheck // it ends with the terminal
		peak, err := waitForPeak(snowiz.Cmd)
		r.Check(errors.Join(err, os.RemoveAll(r.CacheDir())))
		// The node installs by the clock, and would not wait for a snowiz that fell behind.
		log := r.Cluster("sno").Path(state.LogFile)
		newer, _ := os.ReadFile(log)
		older, _ := os.ReadFile(log + ".1")
		if late := world.Hash(fmt.Sprint(scale * logLines * 9 / 10)); !bytes.Contains(append(older, newer...), []byte(late)) {
			t.note("At scale %d the install ended before nine tenths of the log had passed: the machine is too busy.", scale)
		}
		return peak
	}
	_, theirs := ansible(b)()
	baseline, usual, tenfold := fmt.Sprintf("%.1f MiB Ansible", theirs), peak(1), peak(10)
	t.add(row{"peak memory, lab included", fmt.Sprintf("%.1f MiB", usual), baseline, "<= 50 MiB", usual <= limit})
	t.add(row{"  at 10 x the ISO and the log", fmt.Sprintf("%.1f MiB", tenfold), baseline, "<= 50 MiB, within 10%", tenfold <= min(limit, 1.1*usual)})
	three := peak(1, threeNodes()...)
	t.add(row{"  with three nodes", fmt.Sprintf("%.1f MiB", three), baseline, "<= 55 MiB", three <= 55})
}

func idleProcessor(b *testing.B, t *table) {
	const warmUp, window = 10 * time.Second, 30 * time.Second
	r := midInstall(b)
	snowiz := startPanes(r)
	defer snowiz.kill()
	snowiz.await("operators")
	go io.Copy(io.Discard, snowiz.window) //nolint:errcheck // it ends with the terminal
	// Polling starts fast, and then slows down to its steady interval.
	time.Sleep(warmUp)
	before, err := processorTime(snowiz.Process.Pid)
	r.Check(err)
	time.Sleep(window)
	after, err := processorTime(snowiz.Process.Pid)
	r.Check(err)
	if after == before {
		b.Fatal("snowiz has ended")
	}
	share := 100 * ratio(after-before, window)
	t.add(row{"processor while waiting, lab included", fmt.Sprintf("%.2f%% of a core", share), "", "<= 1%", share <= 1})
}
