package steps

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/engine"
)

func (in *Install) preflight(checks []engine.Check) engine.Step {
	result := engine.Todo("check the answers against the world")
	if len(checks) == 0 {
		result = engine.Done("nothing to check")
	}
	return engine.Step{
		ID: Preflight, Title: "Checks",
		Observe: func(context.Context) (engine.Finding, error) { return result, nil },
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			outcomes := engine.RunChecks(ctx, checks, in.Pace.Check)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			passed := 0
			for _, o := range outcomes {
				switch o.Verdict {
				case engine.VerdictPass:
					passed++
					r.Log("%s: %s", o.Check, o.Text)
				case engine.VerdictWarn:
					r.Warn(engine.Warning{Text: o.Check + ": " + o.Text, Hint: o.Hint})
				case engine.VerdictNotChecked:
					r.Warn(engine.Warning{Text: o.Check + ": not checked: " + o.Text, Hint: o.Hint})
				case engine.VerdictSkipped:
					r.Log("%s: skipped", o.Check)
				}
			}
			if err := in.Refusal(outcomes); err != nil {
				return err
			}
			result = engine.Done("%d of %d passed", passed, len(outcomes))
			return nil
		},
	}
}

// Refusal returns one error with every outcome that holds up a run, or nil.
func (in *Install) Refusal(outcomes []engine.Outcome) error { return refusalOf(outcomes, in.Yes) }

func refusalOf(outcomes []engine.Outcome, consent bool) error {
	var found []error
	var stopped []string
	binding := false
	for _, o := range outcomes {
		switch {
		case o.Verdict == engine.VerdictStop:
			stopped, binding = append(stopped, o.Check), binding || o.Unskippable
		case o.Verdict != engine.VerdictAsk || consent:
			continue
		case !strings.Contains(o.Hint, "--yes"):
			o.Hint = strings.TrimPrefix(o.Hint+"; confirm with --yes", "; ")
		}
		found = append(found, errors.New(withFix(o.Check+": "+o.Text, o.Hint)))
	}
	if found == nil {
		return nil
	}
	hint := "this run changed nothing"
	if stopped != nil && !binding {
		hint += fmt.Sprintf("; to go on regardless, add --skip-check %s", strings.Join(stopped, ","))
	}
	return engine.Refused("%s", errors.Join(found...)).WithHint("%s", hint)
}

// withFix puts a hint under its reason, for an error that holds several reasons.
func withFix(reason, hint string) string {
	if hint == "" {
		return reason
	}
	return reason + "\n  fix: " + strings.ReplaceAll(hint, "\n", "\n    ")
}
