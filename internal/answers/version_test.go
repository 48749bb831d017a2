package answers

import "testing"

func TestOnlyANewClusterTakesTheDefaultStream(t *testing.T) {
	seal := func(distribution, version string) map[string]string {
		return map[string]string{"cluster.distribution": distribution, "cluster.version": version}
	}
	for name, c := range map[string]struct {
		current, replaced map[string]string
		answer, want      string
	}{
		"new":                  {want: KubernetesStream},
		"installed":            {current: seal("kubernetes", "1.34"), want: "1.34"},
		"about to be rebuilt":  {replaced: seal("kubernetes", "1.34"), want: "1.34"},
		"being rebuilt":        {current: seal("kubernetes", "1.35"), replaced: seal("kubernetes", "1.34"), want: "1.35"},
		"asked for by name":    {current: seal("kubernetes", "1.34"), answer: KubernetesStream, want: KubernetesStream},
		"another distribution": {current: seal("openshift", "4.20"), want: KubernetesStream},
	} {
		d := NewDraft()
		d.Set("cluster.distribution", "kubernetes")
		d.Set("cluster.version", c.answer)
		a, _ := d.Resolve(sources()) // the other answers are missing
		if a.Cluster.KeepVersion(c.current, c.replaced); a.Cluster.Version != c.want {
			t.Errorf("%s: got %s, want %s", name, a.Cluster.Version, c.want)
		}
	}
}
