package cluster

import (
	"fmt"
	"strings"
	"testing"

	"snowiz/internal/state"
)

func TestNoDowngradeAndNoSkippedMinor(t *testing.T) {
	const allowed, downgrade, skip = "<nil>", "cannot be downgraded", "cannot skip"
	c := &Cluster{State: &state.Cluster{Name: "sno"}}
	for _, jump := range [][3]string{
		{"4.20.9", "4.20.10", allowed}, {"4.20.10", "4.20.10", allowed}, {"4.20.10", "4.20", allowed}, {"4.20.10", "4.21.0", allowed}, {"4.9.1", "4.10", allowed},
		{"4.20.0-okd-scos.9", "4.20.0-okd-scos.17", allowed}, {"1.34.3", "1.35", allowed},
		{"4.20.10", "4.20.9", downgrade}, {"4.20.10", "4.19.50", downgrade}, {"4.20.0-okd-scos.17", "4.20.0-okd-scos.9", downgrade}, {"5.0.1", "4.22", downgrade},
		{"4.20.10", "4.22", skip}, {"4.20.10", "5.0.1", skip}, {"1.34.3", "1.36.0", skip},
		{"4.20.10", "latest", "is no version"},
	} {
		if got := fmt.Sprint(c.RefuseJump(jump[0], jump[1])); !strings.Contains(got, jump[2]) {
			t.Errorf("from %s to %s: %s, want %s", jump[0], jump[1], got, jump[2])
		}
	}
}
