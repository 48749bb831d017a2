// Package e2e runs the built binary against the lab, as a user would.
package e2e

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"snowiz/test/rig"
)

// TestMain runs more tests at once than a small machine has cores, since many of them wait for the lab's clock. A -parallel flag still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(4, runtime.GOMAXPROCS(0)))); err != nil {
		panic(err)
	}
	rig.Main(m)
}
