package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// UnhealthyOperators names the operators that are not yet healthy, degraded ones first.
func UnhealthyOperators(operators []kube.Operator) (names []string, degraded []kube.Operator) {
	var rest []string
	for _, o := range operators {
		switch {
		case o.Degraded():
			names, degraded = append(names, o.Metadata.Name), append(degraded, o)
		case !o.Healthy():
			rest = append(rest, o.Metadata.Name)
		}
	}
	return append(names, rest...), degraded
}

// operatorWait waits for OpenShift's operators. Just after a change
// they still show their old health, and a rollout of kube-apiserver then takes
// the API away, so they must be seen healthy for a while without a break.
type operatorWait struct {
	list   func(context.Context) ([]kube.Operator, error)
	except []string // operators that are not waited for
	every  time.Duration
	stable time.Duration // how long they must stay healthy
	stall  time.Duration
}

// AwaitOperators waits until all ClusterOperators but those excepted have stayed healthy
// for Pace.Stable. It tells show what it waits for, and how many of them are healthy.
func (c *Cluster) AwaitOperators(ctx context.Context, client *kube.Client, except []string, show func(text string, healthy, total int)) error {
	return operatorWait{list: client.Operators, except: except, every: c.Pace.Watch, stable: c.Pace.Stable, stall: c.StallTimeout()}.run(ctx, show)
}

// run tells show what it waits for, and how many operators are healthy.
func (w operatorWait) run(ctx context.Context, show func(text string, healthy, total int)) error {
	var healthySince time.Time
	// The time for which they must stay healthy is no stall, however short the stall timeout is.
	err := engine.Wait(ctx, nil, engine.Poll{Every: w.every, Stall: w.stall + w.stable}, func(ctx context.Context) error {
		operators, err := w.list(ctx)
		if err != nil {
			if healthySince = (time.Time{}); !engine.IsTransient(err) {
				return engine.Stop(err)
			}
			show("The API is restarting, as it does when its operator rolls out", 0, 0)
			return err
		}
		operators = slices.DeleteFunc(operators, func(o kube.Operator) bool { return slices.Contains(w.except, o.Metadata.Name) })
		if waiting, _ := UnhealthyOperators(operators); len(waiting) > 0 {
			healthySince = time.Time{}
			show("Waiting for "+ShortList(waiting)+" to settle", len(operators)-len(waiting), len(operators))
			return fmt.Errorf("these operators have not settled: %s", ShortList(waiting))
		}
		if healthySince.IsZero() {
			healthySince = time.Now()
		}
		if time.Since(healthySince) >= w.stable {
			return nil
		}
		show("All operators are healthy; making sure that they stay so", len(operators), len(operators))
		return errors.New("the operators do not stay healthy")
	})
	if err == nil || ctx.Err() != nil || kube.IsDenied(err) {
		return err
	}
	// The cause is kept as text only, or the whole wait would start again.
	return engine.Failed("%s", err.Error()).WithHint("`oc get clusteroperators` says why. The cluster keeps running: run the same command again to wait longer")
}
