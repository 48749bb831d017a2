package engine

import (
	"context"
	"slices"
	"strings"
	"testing"
)

// graph builds steps from words such as "c:a,b" (c needs a and b) and "c~a" (c comes after a).
func graph(text string) []Step {
	var steps []Step
	for word := range strings.FieldsSeq(text) {
		word, after, _ := strings.Cut(word, "~")
		id, needs, _ := strings.Cut(word, ":")
		isComma := func(r rune) bool { return r == ',' }
		step := fake(id, succeed, strings.FieldsFunc(needs, isComma)...)
		step.After = strings.FieldsFunc(after, isComma)
		step.Owns = func(context.Context) ([]string, error) { return nil, nil }
		step.Undo = func(context.Context, *Reporter) error { return nil }
		steps = append(steps, step)
	}
	return steps
}

func idsOf(steps []Step) string { return strings.Join(Names(steps), " ") }

func TestAnInvalidListIsRefusedBeforeAnyStepIsTouched(t *testing.T) {
	for list, want := range map[string]string{
		"vm a vm vm":          "more than one step has the ID vm",
		"a :a":                "step number 2 has no ID",
		"a b:x":               "the step b depends on x, which is not in the list",
		"a b~x":               "the step b depends on x, which is not in the list",
		"a:a":                 "wait for each other: a -> a",
		"z:b a b:a,d c:b d~c": "wait for each other: b -> d -> c -> b",
	} {
		steps := graph(list)
		for i := range steps {
			steps[i].Observe, steps[i].Owns = nil, nil // a call would panic
		}
		stream := NewStream(strings.Clone)
		_, planErr := Plan(t.Context(), steps)
		_, planUndoErr := PlanUndo(t.Context(), steps, 0)
		for name, err := range map[string]error{
			"Validate": Validate(steps), "Run": Run(t.Context(), steps, stream, Options{}), "Plan": planErr,
			"PlanUndo": planUndoErr, "Undo": Undo(t.Context(), steps, stream, 0),
		} {
			if err == nil || !strings.HasSuffix(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("%s(%s) = %v, want only %q", name, list, err, want)
			}
		}
	}
}

func TestSortMovesOnlyWhatMustMove(t *testing.T) {
	for list, want := range map[string]string{
		"a b:a c d:b": "a b c d",
		"tools vm:upload dns image:tools upload:image attach:vm,upload": "tools dns image upload vm attach",
		"a:c b:a c":   "c a b", // b must follow the step that moved
		"a:b b:c c":   "c b a",
		"a~b b":       "b a",
		"a:outside b": "a b",
		"a:b b:a c":   "c a b",
	} {
		if got := idsOf(Sort(graph(list))); got != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestAListOutOfOrderRunsAndIsUndoneByItsDependencies(t *testing.T) {
	steps := graph("a:c b:a c")
	if got := idsOf(Removable(steps)); got != "b a c" {
		t.Errorf("removed in the order %s", got)
	}
	events, err := record(t, steps, Options{Parallel: 1})
	if want := []string{"c start", "c done", "a start", "a done", "b start", "b done"}; err != nil || !slices.Equal(events, want) {
		t.Errorf("events %v and error %v, want %v", events, err, want)
	}
}

func TestSubsetDropsOnlyDependenciesOnTheStepsItDrops(t *testing.T) {
	steps := graph("a b:a c:a,b,unknown~a")
	part := Subset(steps, func(s Step) bool { return s.ID != "a" })
	if idsOf(part) != "b c" || !slices.Equal(part[1].waitsFor(), []string{"b", "unknown"}) {
		t.Errorf("got %s, of which c waits for %v", idsOf(part), part[1].waitsFor())
	}
	if !slices.Equal(steps[2].Needs, []string{"a", "b", "unknown"}) {
		t.Errorf("the original changed: %v", steps[2].Needs)
	}
}
