package proof

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"os"
	"slices"
	"testing"
)

// scope is how much of a proof runs.
type scope string

const (
	quick scope = ""      // a few trials of each kind
	share scope = "share" // one trial for each step, so that the time grows only with the steps
	whole scope = "all"
)

func chosenScope(t *testing.T) scope {
	chosen := scope(os.Getenv("SNOWIZ_PROOF"))
	if !slices.Contains([]scope{quick, share, whole}, chosen) {
		t.Fatalf("SNOWIZ_PROOF is %q; it must be share or all, or be unset", chosen)
	}
	return chosen
}

func chosenSeed() string { return cmp.Or(os.Getenv("SNOWIZ_PROOF_SEED"), "1") }

// choose returns the trials of a scope. Those that mostly wait come first, and do so beside the others.
func choose(trials []trial, in scope, seed string) []trial {
	shuffle(trials, seed)
	taken := map[string]int{}
	hasRoom := func(group string, size int) bool {
		taken[group]++
		return taken[group] <= size
	}
	var idle, busy []trial
	for _, t := range trials {
		wanted := true
		switch in {
		case quick:
			wanted = hasRoom(t.kind, cmp.Or(map[string]int{"kill": 4, "kill-then-destroy": 2}[t.kind], 1))
		case share:
			// Each step of each scenario has one trial, and each kind has two.
			wanted = hasRoom(t.from.start.String()+" "+t.step, 1)
			wanted = hasRoom(t.kind, 2) || wanted
		}
		if wanted && t.idle {
			idle = append(idle, t)
		} else if wanted {
			busy = append(busy, t)
		}
	}
	return append(idle, busy...)
}

// shuffle goes by name, so that a new point moves no other trial out of its place in the order.
func shuffle(trials []trial, seed string) {
	slices.SortFunc(trials, func(a, b trial) int { return bytes.Compare(rank(seed, a.String()), rank(seed, b.String())) })
}

func rank(seed, name string) []byte {
	sum := sha256.Sum256([]byte(seed + name))
	return sum[:]
}
