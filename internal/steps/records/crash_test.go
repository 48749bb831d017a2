package records_test

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/lab"
	"snowiz/internal/lab/world"
)

// borrowing stages one record of somebody else's at each provider, and returns
// the rows that an install then makes.
func (g *rig) borrowing() []string {
	g.addRows(overrideRow("api", "sno.lab.example", otherAddr), publicRow("api.sno", "203.0.113.9"))
	g.Yes = true
	return slices.DeleteFunc(allRows(), func(row string) bool { return strings.Contains(row, " api.") })
}

// killedAt runs a command that killNow just before or after a state write, and
// reports whether it got that far. Each write to a provider lies between two.
func (g *rig) killedAt(point int, command func() error) bool {
	g.killNow = func() bool { point--; return point < 0 }
	err := command()
	g.killNow = nil
	killed := g.dead.Swap(false)
	if !killed && err != nil && !strings.Contains(err.Error(), "answers again") {
		g.t.Fatal(err)
	}
	return killed
}

// killStride samples the points, unless the run asks for all of them. It is odd, to land on both sides of writes.
func killStride() int {
	if os.Getenv("SNOWIZ_PROOF") == "all" {
		return 1
	}
	return 5
}

func TestDNSKilledAtAnyPoint(t *testing.T) {
	t.Parallel()
	// 23.7 chooses a new row's ID itself, as DNS Made Easy does.
	for version, resume := range map[string]bool{"23.7.12": false, "26.7.2": true} {
		t.Run("install on "+version, func(t *testing.T) {
			t.Parallel()
			g := newRig(t)
			g.edit(func(w *world.World) { w.OPNsense.Version = version })
			want, before := g.borrowing(), g.describeWorld()
			for point := 0; g.killedAt(point, g.run); point += killStride() {
				if resume {
					g.must(g.run())
					g.wantOurs(want...)
				}
				g.wantDestroyedTo(before)
			}
			g.wantOurs(want...)
		})
	}
	t.Run("destroy", func(t *testing.T) {
		t.Parallel()
		g := newRig(t)
		g.borrowing()
		before := g.describeWorld()
		for point, killed := 0, true; killed; point += killStride() {
			g.must(g.run())
			killed = g.killedAt(point, g.destroy)
			g.wantDestroyedTo(before)
		}
	})
	t.Run("changed answers", func(t *testing.T) {
		t.Parallel()
		g := newRig(t)
		want, before, first := g.borrowing(), g.describeWorld(), g.Answers.DNS
		g.must(g.run())
		for point, killed := 0, true; killed; point += killStride() {
			g.Answers.DNS.Local.Apps, g.Answers.DNS.Public.Address = answers.AppsForward, netip.MustParseAddr("203.0.113.8")
			killed = g.killedAt(point, g.run)
			g.Answers.DNS = first
			g.must(g.run())
			g.wantOurs(want...)
		}
		g.wantDestroyedTo(before)
	})
	t.Run("rollback", func(t *testing.T) {
		t.Parallel()
		g := newRig(t, withUnboundDown).localOnly()
		g.borrowing()
		before := g.describeWorld()
		wasDown := false
		for point := 0; g.killedAt(point, g.run); point += killStride() {
			wasDown = wasDown || !g.world().OPNsense.Unbound.Running
			g.must(g.dns().RecoverResolver(t.Context(), nil))
			if !g.world().OPNsense.Unbound.Running {
				t.Fatalf("killed at point %d, Unbound stays down", point)
			}
			g.wantDestroyedTo(before)
		}
		if !wasDown {
			t.Error("no kill met Unbound while it was down")
		}
	})
}

func withLabSetting(name, value string) func(*lab.Options) {
	return func(o *lab.Options) {
		o.Getenv = func(key string) string { return map[string]string{name: value}[key] }
	}
}

func TestDNSRecoversFromALostReplyAtEachWrite(t *testing.T) {
	t.Parallel()
	life := func(g *rig) {
		want, before := g.borrowing(), g.describeWorld()
		g.must(g.run())
		g.wantOurs(want...)
		g.wantDestroyedTo(before)
	}
	list := filepath.Join(t.TempDir(), "points")
	life(newRig(t, withLabSetting("SNOWIZ_LAB_POINTS", list)))
	points, err := os.ReadFile(list)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Fields(string(points)) {
		if point, isWrite := strings.CutPrefix(line, "before:"); isWrite {
			t.Run(point, func(t *testing.T) { life(newRig(t, withLabSetting("SNOWIZ_LAB_INJECT", point+":lost"))) })
		}
	}
}

func TestDNSWriteThatHangsIsGivenUp(t *testing.T) {
	t.Parallel()
	g := newRig(t, withLabSetting("SNOWIZ_LAB_INJECT", "dme:POST:/V2.0/dns/managed/870001/records#1:hang")).manual()
	g.Net.Timeout = 300 * time.Millisecond
	if err := g.run(); err != nil && !engine.IsTransient(err) { // on a loaded machine, other requests run out of time too
		t.Fatal(err)
	}
	g.Net.Timeout = time.Minute
	g.must(g.run())
	g.wantOurs(publicRows(publicAddr + " 300")...)
}
