//go:build integration

package integration

import (
	"flag"
	"testing"
)

// TestMain lets all four tests on nodes run at once, even on two cores. The command line may still say otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}
