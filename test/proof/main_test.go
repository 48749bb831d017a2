// Package proof interrupts the built binary at every point of its work, and
// judges what is left by the lab's world, never by snowiz's own word.
//
// By default a small seeded sample runs. SNOWIZ_PROOF=share runs trials in every
// step, SNOWIZ_PROOF=all runs them all, and SNOWIZ_PROOF_SEED chooses others.
package proof

import (
	"syscall"
	"testing"

	"snowiz/test/rig"
)

func TestMain(m *testing.M) {
	// With no umask to hide behind, every private file is snowiz's own doing.
	syscall.Umask(0)
	rig.Main(m)
}
