package answers

import (
	"slices"
	"testing"
)

func TestMirrorsAreComparedRecordByRecord(t *testing.T) {
	const (
		a = "{source: quay.example/a, mirrors: [m.example/a, 'n.example:5000/a']}"
		b = "{source: quay.example/b, mirrors: [m.example/b]}"
	)
	withMirrors := func(records string) *Answers {
		_, resolved := mustLoad(t, base+"image: {mirrors: ["+records+"]}")
		return resolved
	}
	refused := func(key, was, now string) Change { return Change{Key: key, Was: was, Now: now, OnChange: RefuseChange} }
	seals := map[string]map[string]string{
		"today's seal":             withMirrors(a + "," + b).Frozen(),
		"the first release's seal": {"image.mirrors": "{quay.example/a [m.example/a n.example:5000/a]}, {quay.example/b [m.example/b]}"},
	}
	for records, want := range map[string][]Change{
		a + "," + b: nil,
		b + "," + a: nil,
		a:           {refused("image.mirrors[quay.example/b]", Present, Absent)},
		"":          {refused("image.mirrors[quay.example/a]", Present, Absent), refused("image.mirrors[quay.example/b]", Present, Absent)},
		a + "," + b + ", {source: quay.example/c, mirrors: [m.example/c]}": {refused("image.mirrors[quay.example/c]", Absent, Present)},
		b + ", {source: quay.example/a, mirrors: ['n.example:5000/a', m.example/a]}": {
			refused("image.mirrors[quay.example/a].mirrors", "m.example/a, n.example:5000/a", "n.example:5000/a, m.example/a"),
		},
	} {
		for name, seal := range seals {
			if got := withMirrors(records).Changed(seal); !slices.Equal(got, want) {
				t.Errorf("%s, with [%s]:\ngot  %v\nwant %v", name, records, got, want)
			}
		}
	}
	for sealed, want := range map[string]string{"": "image.mirrors[quay.example/b]", "unreadable": "image.mirrors"} {
		if got := withMirrors(b).Changed(map[string]string{"image.mirrors": sealed}); len(got) != 1 || got[0].Key != want || got[0].OnChange != RefuseChange {
			t.Errorf("against %q: got %v", sealed, got)
		}
	}
}

func TestOnlyTheReleaseOfTheNetworkChartIsFrozen(t *testing.T) {
	seal := map[string]string{"kubernetes.networkChart": "the release kube-system/net"}
	for chart, want := range map[string]int{"name: net, version: 2.0.0": 0, "name: net, values: /gone.yaml": 0, "name: other": 1} {
		_, a, _ := load(onHost+"kubernetes: {networkChart: {namespace: kube-system, chart: /net, "+chart+"}}", sources())
		if got := a.Changed(seal); len(got) != want {
			t.Errorf("%s: got %v", chart, got)
		}
	}
}
