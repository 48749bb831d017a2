package proof

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
)

// TestInterference changes the lab, the state folder and the backup by hand
// between commands, and holds every command to the rules in rules_test.go.
func TestInterference(t *testing.T) {
	t.Parallel()
	seeds := sequenceSeeds(t)
	steps := map[string]func() []string{}
	for _, sc := range scenarios() {
		steps[sc.String()] = sync.OnceValue(func() []string { return sc.listSteps(t) })
	}
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // a command on a broken lab often waits
	for _, seed := range seeds {
		group.Go(func() error {
			t.Run(seed, func(t *testing.T) {
				seq := drawSequence(seed, func(sc scenario) []string { return steps[sc.String()]() })
				faults := seq.play(t)
				if faults == nil {
					return
				}
				seq, faults = shorten(seq, faults, func(seq sequence) []string { return seq.play(t) })
				t.Errorf("SNOWIZ_PROOF_SEQUENCE=%s breaks a rule. The shortest sequence that does:\n%s\n%s", seed, seq, strings.Join(faults, "\n"))
			})
			return nil
		})
	}
	_ = group.Wait()
}

// sequenceSeeds returns the seed of each sequence to play.
func sequenceSeeds(t *testing.T) []string {
	if one := os.Getenv("SNOWIZ_PROOF_SEQUENCE"); one != "" {
		return strings.Split(one, ",")
	}
	seeds := make([]string, map[scope]int{quick: 6, share: 50, whole: 1000}[chosenScope(t)])
	for i := range seeds {
		seeds[i] = chosenSeed() + "." + strconv.Itoa(i)
	}
	return seeds
}

// sequence is a cluster at some stage, and what then happens to it.
type sequence struct {
	scenario
	killedAt  string // the step at which the scenario's command is killed; "" lets it finish
	encrypted bool   // the backup has a recipient
	// snapshotted means that a snapshot is taken after the install.
	snapshotted bool
	moves       []move
}

// move is a change by hand or a command. One that does not fit the lab at that moment does nothing.
type move struct {
	name string
	play func(*audit)
}

func drawSequence(seed string, stepsOf func(scenario) []string) sequence {
	hash := fnv.New64()
	_, _ = hash.Write([]byte(seed))
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	seq := sequence{scenario: pick(random, scenarios()), encrypted: random.IntN(4) == 0}
	if random.IntN(3) > 0 {
		seq.command = install // most of a cluster's life comes after its install
	}
	if steps := stepsOf(seq.scenario); len(steps) > 0 && random.IntN(5) < 2 {
		seq.killedAt = pick(random, steps)
	}
	seq.snapshotted = seq.command == install && seq.killedAt == "" && random.IntN(2) == 0
	changes := slices.Concat(nodeChanges(), vmChanges(), accessChanges(), recordChanges(), fileChanges())
	for range 1 + random.IntN(3) {
		for range 1 + random.IntN(2) {
			seq.moves = append(seq.moves, pick(random, changes))
		}
		for range 1 + random.IntN(2) {
			seq.moves = append(seq.moves, pick(random, commands()))
		}
	}
	return seq
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (seq sequence) String() string {
	text := "  " + seq.scenario.String()
	if seq.encrypted {
		text += ", with an encrypted backup"
	}
	if seq.snapshotted {
		text += ", and then a snapshot"
	}
	if seq.killedAt != "" {
		text += ", killed as the step " + seq.killedAt + " begins"
	}
	for i, m := range seq.moves {
		text += fmt.Sprintf("\n  %d. %s", i+1, m.name)
	}
	return text
}

// play runs the sequence in a new lab, up to the first move that breaks a rule, and returns what was wrong.
func (seq sequence) play(t testing.TB) []string {
	return collect(t, func(t testing.TB) {
		a := newAudit(t, seq)
		for _, m := range seq.moves {
			if m.play(a); t.Failed() {
				return
			}
		}
	})
}

// shorten leaves out each move, and the kill, that the failure can do without.
func shorten(seq sequence, faults []string, play func(sequence) []string) (sequence, []string) {
	try := func(shorter sequence) {
		if found := play(shorter); found != nil {
			seq, faults = shorter, found
		}
	}
	for i := len(seq.moves) - 1; i >= 0; i-- {
		shorter := seq
		shorter.moves = slices.Delete(slices.Clone(seq.moves), i, i+1)
		try(shorter)
	}
	if shorter := seq; seq.killedAt != "" {
		shorter.killedAt = ""
		try(shorter)
	}
	return seq, faults
}

func TestShorteningKeepsOnlyTheMovesThatMatter(t *testing.T) {
	seq := sequence{killedAt: "boot"}
	for _, name := range strings.Fields("a protect b c destroy d") {
		seq.moves = append(seq.moves, move{name: name})
	}
	seq, faults := shorten(seq, []string{"first"}, func(seq sequence) []string {
		if text := seq.String(); strings.Contains(text, "protect") && strings.Contains(text, "destroy") {
			return []string{"again"}
		}
		return nil
	})
	if want := "  /\n  1. protect\n  2. destroy"; seq.String() != want || faults[0] != "again" {
		t.Errorf("the sequence is\n%s\nwith %q, want\n%s", seq, faults, want)
	}
}
