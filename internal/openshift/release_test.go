package openshift

import "testing"

func TestVersionsAreComparedByTheirStream(t *testing.T) {
	for _, c := range []struct {
		version         Version
		stream, from420 bool
	}{
		{"4.20", true, true}, {"4.9", true, false}, {"5.0", true, true},
		{"4.20.0", false, true}, {"4.19.33", false, false},
		{"4.20.0-okd-scos.9", false, true}, {"4.20.0-rc.1", false, true},
		{"", false, false},
	} {
		if c.version.IsStream() != c.stream || c.version.AtLeast(4, 20) != c.from420 {
			t.Errorf("%q: IsStream is %t, and AtLeast(4, 20) is %t", c.version, c.version.IsStream(), c.version.AtLeast(4, 20))
		}
	}
}

func TestOKDReleasesAreOrderedByNumber(t *testing.T) {
	ordered := []Version{"", "4.22.0-okd-scos.9", "4.22.0-okd-scos.10", "4.22.1-okd-scos.0"}
	for i, v := range ordered {
		for j, other := range ordered {
			if v.NewerThan(other) != (i > j) {
				t.Errorf("%q.NewerThan(%q) is not %t", v, other, i > j)
			}
		}
	}
}
