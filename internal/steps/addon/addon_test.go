package addon

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
)

func TestARemovalNeedsConsentEvenIfItsCheckIsSkipped(t *testing.T) {
	for _, c := range []struct {
		removals       []string
		installed, yes bool
		asks           bool
		want           engine.Status
	}{
		{nil, true, false, false, engine.StatusTodo},
		{[]string{"the toy"}, false, false, false, engine.StatusTodo},
		{[]string{"the toy"}, true, false, true, engine.StatusConflict},
		{[]string{"the toy"}, true, true, true, engine.StatusTodo},
	} {
		g := newRig(t)
		if g.cluster.Yes = c.yes; c.installed {
			g.must(g.cluster.State.Update(func(f *state.Facts) { f.Completed = time.Now() }))
		}
		step := Step(g.cluster, "toys", "Toys", func(context.Context, *Reconciler) (string, error) { return "", Pending("remove it") })
		a := Addon{Step: step, Removals: c.removals}.WithConsent(g.cluster)
		found, err := a.Observe(t.Context())
		outcomes := engine.RunChecks(t.Context(), a.Checks, time.Minute)
		asks := len(outcomes) == 1 && outcomes[0].Verdict == engine.VerdictAsk && strings.Contains(outcomes[0].Text, "the toy")
		if err != nil || found.Status != c.want || asks != c.asks {
			t.Errorf("%+v: found %+v, %v; the checks say %+v", c, found, err, outcomes)
		}
	}
}

func TestPrunableLeavesOutWhatIsWantedOrHoldsData(t *testing.T) {
	g := newRig(t)
	for _, o := range []toy{red("a"), red("b"), {"v1", "PersistentVolumeClaim", "c", ""}} {
		g.apply(g.owner, o)
	}
	if got := fmt.Sprint(Prunable(g.cluster, g.owner, kube.NewObject("toys.test/v2", "Toy", "", "a"))); got != "[Toy default/b]" {
		t.Errorf("prunable: %s", got)
	}
}

func TestAnAddonWaitsOnlyForItsOwnRollout(t *testing.T) {
	g := newRig(t)
	login, registry := &Reconciler{Cluster: g.cluster, step: "login"}, &Reconciler{Cluster: g.cluster, step: "registry"}
	g.must(login.saveRollout(&state.OperatorRollout{}))
	if login.WaitForOperators(t.Context()) == nil || registry.WaitForOperators(t.Context()) != nil {
		t.Error("the rollout of one add-on is not that add-on's alone")
	}
}
