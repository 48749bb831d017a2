package engine

import (
	"context"
	"slices"
	"strings"
)

// MergeChecks joins the checks that share a name, as those of several nodes do, into one. It runs
// all that are needed at once, and has the gravest of their verdicts.
func MergeChecks(checks []Check) []Check {
	var merged []Check
	parts := map[string][]Check{}
	for _, c := range checks {
		if parts[c.Name] == nil {
			merged, parts[c.Name] = append(merged, c), []Check{}
		}
		if !c.NotNeeded {
			parts[c.Name] = append(parts[c.Name], c)
		}
	}
	for i := range merged {
		needed := parts[merged[i].Name]
		if len(needed) == 0 {
			continue
		}
		merged[i] = needed[0]
		for _, c := range needed[1:] {
			merged[i].Keys, merged[i].Steps = slices.Concat(merged[i].Keys, c.Keys), slices.Concat(merged[i].Steps, c.Steps)
		}
		merged[i].Run = func(ctx context.Context) Outcome { return mergeOutcomes(runAll(ctx, needed)) }
	}
	return merged
}

// mergeOutcomes names each node with what was found about it. Passes are left out beside anything graver.
func mergeOutcomes(outcomes []Outcome) Outcome {
	if len(outcomes) == 1 && outcomes[0].Nodes == nil {
		return outcomes[0]
	}
	gravity := []Verdict{VerdictPass, VerdictNotChecked, VerdictWarn, VerdictAsk, VerdictStop}
	merged := Outcome{Verdict: slices.MaxFunc(outcomes, func(a, b Outcome) int { return slices.Index(gravity, a.Verdict) - slices.Index(gravity, b.Verdict) }).Verdict}
	var texts, hints []string
	nodes := map[string][]string{}
	for _, o := range outcomes {
		if o.Verdict == VerdictPass && merged.Verdict != VerdictPass {
			continue
		}
		if !slices.Contains(texts, o.Text) {
			texts = append(texts, o.Text)
			if o.Hint != "" && !slices.Contains(hints, o.Hint) { // a finding that nodes share has one fix
				hints = append(hints, o.Hint)
			}
		}
		nodes[o.Text] = append(nodes[o.Text], o.Nodes...)
	}
	for i, text := range texts {
		if names := nodes[text]; len(names) > 0 && (len(names) == 1 || len(names) < len(outcomes)) {
			texts[i] = strings.Join(names, ", ") + ": " + text
		}
	}
	merged.Text, merged.Hint = strings.Join(texts, "; "), strings.Join(hints, "; ")
	return merged
}
