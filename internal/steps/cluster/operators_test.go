package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// operatorIn returns an available operator with a further condition, if one is named.
func operatorIn(name, condition string) []kube.Operator {
	var o kube.Operator
	o.Metadata.Name, o.Status.Conditions = name, kube.Conditions{{Type: "Available", Status: "True"}, {Type: condition, Status: "True"}}
	return []kube.Operator{o}
}

func TestOperatorsMustStayHealthyForAWhile(t *testing.T) {
	const away, forever = "away", 1000
	// Each case gives the operator's condition in each minute. After that it is healthy.
	for name, c := range map[string]struct {
		minutes []string
		except  []string
		ends    time.Duration
		failure string
	}{
		"at rest":                 {ends: 90 * time.Second},
		"a rollout starts late":   {minutes: []string{"", "Progressing", away, away, "Progressing"}, ends: 390 * time.Second},
		"only the API goes":       {minutes: []string{"", away}, ends: 210 * time.Second},
		"broken for good":         {minutes: strings.Fields(strings.Repeat("Degraded ", forever)), ends: 1890 * time.Second, failure: "not settled: kube-apiserver"},
		"broken before":           {minutes: strings.Fields(strings.Repeat("Degraded ", forever)), except: []string{"kube-apiserver"}, ends: 90 * time.Second},
		"it never rests for long": {minutes: strings.Fields(strings.Repeat("Healthy Progressing ", forever)), ends: 1950 * time.Second, failure: "no progress"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start, pace := time.Now(), RealPace()
				w := operatorWait{except: c.except, every: pace.Watch, stable: pace.Stable, stall: 30 * time.Minute}
				w.list = func(context.Context) ([]kube.Operator, error) {
					condition := ""
					if minute := int(time.Since(start).Minutes()); minute < len(c.minutes) {
						condition = c.minutes[minute]
					}
					if condition == away {
						return nil, engine.Transient(errors.New("connection refused"))
					}
					return operatorIn("kube-apiserver", condition), nil
				}
				err := w.run(t.Context(), func(string, int, int) {})
				if late := time.Since(start) - c.ends; late < 0 || late > 2*pace.Watch {
					t.Errorf("it ended after %s, want %s", time.Since(start), c.ends)
				}
				if (err == nil) != (c.failure == "") || err != nil && (!strings.Contains(err.Error(), c.failure) || engine.IsTransient(err)) {
					t.Errorf("it ended with %v", err)
				}
			})
		})
	}
}
