package openshift

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

func offline(t *testing.T) *Install {
	t.Helper()
	folder, err := state.Store{Root: t.TempDir()}.OpenReadOnly("sno")
	if err != nil {
		t.Fatal(err)
	}
	c := &cluster.Cluster{World: cluster.World{Pace: cluster.RealPace(), CacheDir: t.TempDir()}, Answers: &answers.Answers{}, State: folder}
	return &Install{cluster: c, tools: &Tools{cluster: c}}
}

// play shows a history the same observation every five seconds, at the real pace.
func play(in *Install, c *history, s observation, length time.Duration) (d diagnosis) {
	for end := c.last.Add(length); c.last.Before(end); {
		c.add(s, c.last.Add(in.cluster.Pace.Watch), in.cluster.Pace.Watch+in.cluster.Pace.Check)
		d = in.diagnose(s, c)
	}
	return d
}

func TestAFailedValidationIsReportedWithinThreeMinutes(t *testing.T) {
	in, c := offline(t), &history{last: time.Now()}
	s := observation{agent: wire.Listens, apiErr: errNoAnswer}
	s.log.Read(openshift.ParseLine("level=warning msg=Host n validation: Host couldn't synchronize with any NTP server"), c.last)
	if d := play(in, c, s, 10*time.Minute); d.trouble {
		t.Errorf("the NTP warning raised an alarm: %s", d.event.Text)
	}
	s.log.Read(openshift.ParseLine("level=warning msg=Host n validation: No eligible disks were found"), c.last)
	if d := play(in, c, s, 3*time.Minute); !d.trouble || !strings.Contains(d.event.Hint, "vm.disk") {
		t.Errorf("after three minutes: %+v", d)
	}
}

func TestSilenceIsSuspectAfterFiveMinutesButNotDuringAReboot(t *testing.T) {
	in, c, s := offline(t), &history{last: time.Now()}, observation{apiErr: errNoAnswer}
	if play(in, c, s, 4*time.Minute).trouble || !play(in, c, s, time.Minute).trouble {
		t.Error("the alarm did not come at five minutes")
	}
	c = &history{last: time.Now(), stage: openshift.Initializing}
	if d := play(in, c, s, 10*time.Minute); d.trouble || !strings.Contains(d.event.Text, "rebooting") {
		t.Errorf("during a reboot: %+v", d)
	}
}

func TestOnlyANewHighIsProgressAndSleepIsNoStall(t *testing.T) {
	operator := func(available string) observation {
		var o kube.Operator
		o.Status.Conditions = kube.Conditions{{Type: "Available", Status: available}}
		return observation{agent: wire.Refuses, operators: []kube.Operator{o}}
	}
	in, c := offline(t), &history{last: time.Now()}
	play(in, c, operator("True"), time.Minute)
	play(in, c, operator("False"), time.Minute)
	play(in, c, operator("True"), time.Minute)
	c.add(operator("True"), c.last.Add(8*time.Hour), 20*time.Second)
	if c.idle < 2*time.Minute || c.idle > 4*time.Minute {
		t.Errorf("idle for %s, want about three minutes", c.idle)
	}
}

func TestWorkstationSpace(t *testing.T) {
	in := offline(t)
	for _, c := range []struct {
		oneDisk bool
		free    answers.Size
		want    engine.Verdict
	}{{true, 6 * answers.GiB, engine.VerdictStop}, {true, 8 * answers.GiB, engine.VerdictPass}, {false, 6 * answers.GiB, engine.VerdictPass}, {false, answers.GiB, engine.VerdictStop}} {
		in.cluster.FreeSpace = func(path string) (string, int64, error) {
			if c.oneDisk {
				path = "/"
			}
			return path, int64(c.free), nil
		}
		if got := in.tools.checkSpace(t.Context()); got.Verdict != c.want {
			t.Errorf("%+v: %+v", c, got)
		}
	}
	if _, free, err := cluster.FreeSpace(in.cluster.State.Dir); err != nil || free <= 0 {
		t.Errorf("a folder that is yet to be made has %d bytes free, error %v", free, err)
	}
}

func TestANodeThatCannotPullIsDiagnosedAfterFiveMinutes(t *testing.T) {
	in, c, s := offline(t), &history{last: time.Now()}, observation{agent: wire.Refuses, apiErr: errNoAnswer}
	in.cluster.Answers.Node = answers.Node{Gateway: netip.MustParseAddr("192.0.2.254"), Nameservers: []netip.Addr{netip.MustParseAddr("192.0.2.53")}}
	in.cluster.Answers.Proxy.HTTPS = secret.New("http://me:hunter22@proxy.example:3128")
	if d := play(in, c, s, 4*time.Minute); d.trouble {
		t.Errorf("after four minutes: %+v", d)
	}
	d := play(in, c, s, time.Minute)
	for _, want := range []string{"cannot pull images", "gateway 192.0.2.254", "DNS servers 192.0.2.53", "proxy.https", "snowiz rebuild sno"} {
		if said := d.event.Text + d.event.Hint; !d.trouble || !strings.Contains(said, want) || strings.Contains(said, "hunter22") {
			t.Errorf("want %q after five minutes: %+v", want, d)
		}
	}
	play(in, c, observation{agent: wire.Listens, apiErr: errNoAnswer}, time.Minute)
	if d := play(in, c, s, 10*time.Minute); d.trouble {
		t.Errorf("after the agent has been seen: %+v", d)
	}
}

func TestEveryFailingValidationIsShown(t *testing.T) {
	const (
		notReady  = "level=info msg=Cluster is not ready for install. Check validations"
		ready     = "level=info msg=Cluster is ready for install"
		preparing = "level=info msg=Preparing cluster for installation"
		begun     = "level=info msg=Cluster installation in progress"
		retrying  = "level=error msg=failed to prepare cluster installation, retrying"
		failed    = "level=warning msg=Host node1 validation: "
		noImages  = failed + "Failed to fetch container images needed for installation from registry.home.example/release"
		overlap   = failed + "Address networks are overlapping: Address network 198.18.4.0/24 appears on multiple interfaces [lan0, lan0.40]"
	)
	for name, c := range map[string]struct{ log, says []string }{
		"while preparing":       {[]string{notReady, ready, preparing, noImages, notReady}, []string{"registry.home.example/release", "gateway, DNS, proxy"}},
		"an unknown one":        {[]string{notReady, overlap}, []string{"lan0.40", "agent-gather"}},
		"while installing":      {[]string{ready, begun, failed + "Host is disconnected"}, []string{"Host is disconnected"}},
		"two at once":           {[]string{overlap, failed + "No eligible disks were found"}, []string{"lan0.40", "No eligible disks", "vm.disk", "rebuild sno"}},
		"a lasting routine one": {[]string{failed + "Missing inventory"}, []string{"Missing inventory"}},
		"preparing loops":       {[]string{notReady, ready, preparing, ready, retrying, ready, retrying}, []string{"preparation", "agent-gather"}},
		"it has recovered":      {[]string{ready, preparing, noImages, overlap, notReady, ready}, nil},
		"one retry":             {[]string{preparing, ready, retrying, preparing}, nil},
		"the retries succeed":   {[]string{preparing, retrying, retrying, begun}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			soFar, s := &history{last: time.Now()}, observation{agent: wire.Listens, apiErr: errNoAnswer}
			for _, line := range c.log {
				s.log.Read(openshift.ParseLine(line), soFar.last)
			}
			d := play(offline(t), soFar, s, 10*time.Minute)
			if d.trouble != (c.says != nil) {
				t.Errorf("got %+v", d)
			}
			for _, want := range c.says {
				if !strings.Contains(d.event.Text+d.event.Hint, want) {
					t.Errorf("want %q in %+v", want, d)
				}
			}
		})
	}
}
