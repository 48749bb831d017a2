package cluster

import (
	"errors"
	"fmt"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/wire"
)

// Faults gathers what one check finds into one outcome, with the gravest verdict.
type Faults struct {
	verdict      engine.Verdict
	texts, hints []string
}

// Add records a fault and its fix.
func (f *Faults) Add(verdict engine.Verdict, hint, format string, args ...any) {
	if f.verdict != engine.VerdictStop {
		f.verdict = verdict
	}
	f.texts, f.hints = append(f.texts, fmt.Sprintf(format, args...)), append(f.hints, hint)
}

// OrPass returns the faults as one outcome or, if there are none, a pass with this text.
func (f *Faults) OrPass(format string, args ...any) engine.Outcome {
	if f.texts == nil {
		return engine.VerdictPass.Say(format, args...)
	}
	return f.verdict.Say("%s", strings.Join(f.texts, "; ")).WithHint("%s", strings.Join(f.hints, "; "))
}

// OutcomeOf is the outcome of an error: a refusal stops, and anything else only
// kept the check from running.
func OutcomeOf(err error) engine.Outcome {
	if engine.ClassOf(err) == engine.ClassFailed {
		return engine.VerdictNotChecked.Because(err)
	}
	return engine.VerdictStop.Because(err)
}

// IsRefusal tells a finding about the world from a failure to look at it.
func IsRefusal(err error) bool {
	return engine.ClassOf(err) == engine.ClassRefused && !errors.As(err, new(*wire.UntrustedError))
}

// AsConflict makes a refusal the finding of an Observe, and passes any other error on.
func AsConflict(err error) (engine.Finding, error) {
	if IsRefusal(err) {
		return engine.Conflict("%s", err).WithHint("%s", engine.HintOf(err)), nil
	}
	return engine.Finding{}, err
}
