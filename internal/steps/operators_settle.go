package steps

import (
	"context"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

// An install that completed while nobody watched is judged by one look, once it
// is this many times Pace.Stable old.
const settledAge = 10

// overAge is when an install is over, whatever its operators do. A later fault
// of the cluster must not keep a restored state from ever being complete.
const overAge = 2 * time.Hour

// judgeInstall says whether an install that the cluster calls complete is over.
func judgeInstall(release string, age time.Duration, operators []kube.Operator, pace Pace) engine.Finding {
	switch waiting, _ := (sighting{operators: operators}).waitingFor(); {
	case len(waiting) == 0 && age >= settledAge*pace.Stable:
		return engine.Done("%s", release)
	case age >= overAge:
		return engine.Done("%s", release).Warn(engine.Warning{Text: "these operators are not healthy: " + some(waiting), Hint: "`oc get clusteroperators` says why"})
	}
	return engine.Todo("wait for the operators to settle")
}

// expectRollout comes before a change that makes operators roll out. It is saved,
// so that a run which is killed after the change is followed by one that waits.
func (s *sweep) expectRollout(ctx context.Context) error {
	if s.State.Facts().PKI.OperatorRollout != nil {
		return nil
	}
	operators, err := s.client.Operators(ctx)
	if err != nil {
		return err
	}
	settling := &state.OperatorRollout{}
	for _, o := range operators {
		if o.Degraded() || !o.Status.Conditions.Is("Available") {
			settling.Except = append(settling.Except, o.Metadata.Name)
		}
	}
	return s.State.Update(func(f *state.Facts) { f.PKI.OperatorRollout = settling })
}

// awaitOperators sees an expected rollout to its end.
func (s *sweep) awaitOperators(ctx context.Context) error {
	settling := s.State.Facts().PKI.OperatorRollout
	if settling == nil {
		return nil
	}
	return s.change("wait for the operators to settle", func() error {
		if len(settling.Except) > 0 {
			s.warn("`oc get clusteroperators` says why", "these operators were not healthy before the change, and are not waited for: %s", some(settling.Except))
		}
		if err := s.AwaitOperators(ctx, s.client, settling.Except, func(text string, _, _ int) { s.report.Status("%s", text) }); err != nil {
			return err
		}
		return s.State.Update(func(f *state.Facts) { f.PKI.OperatorRollout = nil })
	})
}
