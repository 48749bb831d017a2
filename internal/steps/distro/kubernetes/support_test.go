package kubernetes

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/cluster"
)

func TestWhatAKubernetesReleaseAsksOfItsHost(t *testing.T) {
	support := func(version, day string) engine.Outcome {
		noon, err := time.Parse(time.DateTime, day+" 12:00:00")
		if err != nil {
			t.Fatal(err)
		}
		return judgeSupport(version, noon)
	}
	cgroups := func(v1 bool, version, config string) engine.Outcome {
		return judgeCgroups(kubeadm.Report{CgroupV1: v1}, kubeadm.Settings{Documents: []byte(config)}, version)
	}
	plugins := func(k answers.Kubeadm, dirs ...string) engine.Outcome {
		return judgePluginDir(kubeadm.Report{PluginDirs: dirs}, k)
	}
	chart := func(values string) answers.Kubeadm {
		return answers.Kubeadm{NetworkChart: &answers.Chart{Values: []byte(values)}}
	}
	const pass, warn, stop = engine.VerdictPass, engine.VerdictWarn, engine.VerdictStop
	for name, c := range map[string]struct {
		got  engine.Outcome
		want engine.Verdict
		says string
	}{
		"the default":                {support(answers.KubernetesStream+".1", "2026-12-26"), pass, ""},
		"the last day of support":    {support("1.34.3", "2026-10-27"), pass, ""},
		"the day after":              {support("1.34.3", "2026-10-28"), warn, "no security fixes since 2026-10-27"},
		"an unknown stream":          {support("1.38.0", "2026-12-26"), warn, "containerd 1.x"},
		"cgroup v2":                  {cgroups(false, "1.37", ""), pass, ""},
		"cgroup v1 up to 1.34":       {cgroups(true, "1.34.3", ""), pass, ""},
		"cgroup v1 from 1.35":        {cgroups(true, "1.35", ""), stop, "failCgroupV1"},
		"cgroup v1 allowed":          {cgroups(true, "1.35", "{kind: KubeletConfiguration, failCgroupV1: false}"), pass, ""},
		"the bridge, in any folder":  {plugins(answers.Kubeadm{}, "/usr/lib/cni"), pass, ""},
		"a chart on Debian's":        {plugins(chart(""), "/usr/lib/cni"), stop, "only in /usr/lib/cni"},
		"a manifest on Debian's":     {plugins(answers.Kubeadm{NetworkManifest: []byte("path: /opt/cni/bin")}, "/usr/lib/cni"), stop, "bin_dir"},
		"a chart told of the folder": {plugins(chart("cni: {binPath: /usr/lib/cni}"), "/usr/lib/cni"), pass, ""},
		"a chart with both folders":  {plugins(chart(""), "/usr/lib/cni", "/opt/cni/bin"), pass, ""},
	} {
		if c.got.Verdict != c.want || !strings.Contains(c.got.Text+c.got.Hint, c.says) {
			t.Errorf("%s: got %+v, want %v with %q", name, c.got, c.want, c.says)
		}
	}
}

func TestTheBootIsDatedByTheNodeIfItCanBeAsked(t *testing.T) {
	booted, poweredOn := time.Unix(1000, 0), time.Unix(9000, 0)
	for failure, want := range map[error]time.Time{nil: booted, errors.New("host key verification failed"): poweredOn.Add(-cluster.ClockSlack)} {
		inspect := func(context.Context) (kubeadm.Report, error) { return kubeadm.Report{Booted: booted}, failure }
		if got := bootTime(t.Context(), inspect, poweredOn); !got.Equal(want) {
			t.Errorf("with %v: got %s, want %s", failure, got, want)
		}
	}
}
