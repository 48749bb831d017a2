//go:build bench && linux

// Package bench measures snowiz against the lab, each baseline in the same run,
// and prints one table. docs/performance.md explains the method.
package bench

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	"snowiz/test/rig"
)

// The sizes of a real release, in bytes.
const (
	installerSize = 465e6
	clientSize    = 70e6
	isoSize       = 1.4e9
)

// realPace makes the demo poll and watch as seldom as a real install does.
const realPace = "--demo-time=45m"

func TestMain(m *testing.M) {
	// Every program is built as the release is.
	_ = os.Setenv("CGO_ENABLED", "0")
	_ = os.Setenv("GOFLAGS", "-trimpath -buildvcs=false -ldflags=-s")
	rig.Main(m)
}

// BenchmarkTargets takes every measure once. A missed target is shown, and does not fail it.
func BenchmarkTargets(b *testing.B) {
	var t table
	for _, measure := range []struct {
		name string
		take func(*testing.B, *table)
	}{
		{"start", confirmToStart},
		{"wizard", wizardToStart},
		{"nodes", threeNodesToStart},
		{"upload", unshapedUpload},
		{"second", secondCluster},
		{"rerun", rerunAndResume},
		{"checks", allChecks},
		{"memory", peakMemory},
		{"idle", idleProcessor},
		{"frame", firstFrame},
		{"home", homeFrame},
	} {
		b.Run(measure.name, func(b *testing.B) {
			for b.Loop() {
				measure.take(b, &t)
			}
		})
	}
	t.print()
}

// table is the report. A row with no target is for comparison.
type table struct {
	rows  []row
	notes []string
}

type row struct {
	measure, result, baseline, target string
	met                               bool
}

func (t *table) add(r row) { t.rows = append(t.rows, r) }

func (t *table) note(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

func (t *table) print() {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "\nMEASURE\tRESULT\tBASELINE\tTARGET\tMET")
	for _, r := range t.rows {
		verdict := "NO"
		if r.target == "" {
			verdict = "-"
		} else if r.met {
			verdict = "yes"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%s\n", r.measure, r.result, cmp.Or(r.baseline, "-"), cmp.Or(r.target, "-"), verdict)
	}
	_ = out.Flush()
	fmt.Println()
	for _, note := range t.notes {
		fmt.Println(note)
	}
}

// medians times each function n times, in turns, so that a change in the
// machine's load affects them all equally.
func medians(n int, timed ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(timed))
	for range n {
		for i, run := range timed {
			samples[i] = append(samples[i], run())
		}
	}
	var middles []time.Duration
	for _, s := range samples {
		slices.Sort(s)
		middles = append(middles, s[n/2])
	}
	return middles
}

// stopwatch returns a function that times work.
func stopwatch(work func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		work()
		return time.Since(start)
	}
}

func ratio(a, b time.Duration) float64 { return float64(a) / float64(b) }

func show(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// setting returns one of the lab's variables.
func setting[T int64 | time.Duration | string](name string, value T) string {
	return fmt.Sprintf("SNOWIZ_LAB_%s=%v", name, value)
}
