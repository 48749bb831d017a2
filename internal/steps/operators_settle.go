package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

// operatorWait waits for OpenShift's operators to settle. Just after a change
// they still show their old health, and a rollout of kube-apiserver then takes
// the API away, so they must be seen at rest for a while without a break.
type operatorWait struct {
	list   func(context.Context) ([]kube.Operator, error)
	except []string // operators that are not waited for
	every  time.Duration
	rest   time.Duration // how long they must stay at rest
	stall  time.Duration
}

func (in *Install) operatorWait(client *kube.Client, except []string) operatorWait {
	return operatorWait{list: client.Operators, except: except, every: in.Pace.Watch, rest: in.Pace.Settle, stall: in.stallTimeout()}
}

// run tells show what it waits for, and how many operators are healthy.
func (w operatorWait) run(ctx context.Context, show func(text string, healthy, total int)) error {
	var restingSince time.Time
	// The time at rest is no stall, however short the stall timeout is.
	err := engine.Wait(ctx, nil, engine.Poll{Every: w.every, Stall: w.stall + w.rest}, func(ctx context.Context) error {
		operators, err := w.list(ctx)
		if err != nil {
			if restingSince = (time.Time{}); !engine.IsTransient(err) {
				return engine.Stop(err)
			}
			show("The API is restarting, as it does when its operator rolls out", 0, 0)
			return err
		}
		operators = slices.DeleteFunc(operators, func(o kube.Operator) bool { return slices.Contains(w.except, o.Metadata.Name) })
		if waiting, _ := (sighting{operators: operators}).waitingFor(); len(waiting) > 0 {
			restingSince = time.Time{}
			show("Waiting for "+some(waiting)+" to settle", len(operators)-len(waiting), len(operators))
			return fmt.Errorf("these operators have not settled: %s", some(waiting))
		}
		if restingSince.IsZero() {
			restingSince = time.Now()
		}
		if time.Since(restingSince) >= w.rest {
			return nil
		}
		show("All operators are healthy; making sure that they stay so", len(operators), len(operators))
		return errors.New("the operators do not stay at rest")
	})
	if err == nil || ctx.Err() != nil || kube.IsDenied(err) {
		return err
	}
	// The cause is kept as text only, or the whole wait would start again.
	return engine.Failed("%s", err.Error()).WithHint("`oc get clusteroperators` says why. The cluster keeps running: run snowiz again to wait longer")
}

// An install that completed while nobody watched is judged by one look, once it
// is this many times Pace.Settle old.
const settledAge = 10

// overAge is when an install is over, whatever its operators do. A later fault
// of the cluster must not keep a restored state from ever being complete.
const overAge = 2 * time.Hour

// judgeInstall says whether an install that the cluster calls complete is over.
func judgeInstall(release string, age time.Duration, operators []kube.Operator, pace Pace) engine.Finding {
	switch waiting, _ := (sighting{operators: operators}).waitingFor(); {
	case len(waiting) == 0 && age >= settledAge*pace.Settle:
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
		if err := s.operatorWait(s.client, settling.Except).run(ctx, func(text string, _, _ int) { s.report.Status("%s", text) }); err != nil {
			return err
		}
		return s.State.Update(func(f *state.Facts) { f.PKI.OperatorRollout = nil })
	})
}
