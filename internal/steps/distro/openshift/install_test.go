package openshift

import (
	"testing"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
)

// operatorIn returns an available operator with a further condition, if one is named.
func operatorIn(name, condition string) []kube.Operator {
	var o kube.Operator
	o.Metadata.Name, o.Status.Conditions = name, kube.Conditions{{Type: "Available", Status: "True"}, {Type: condition, Status: "True"}}
	return []kube.Operator{o}
}

func TestAnUnwatchedInstallIsOverOnlyOnceStable(t *testing.T) {
	for _, c := range []struct {
		age       time.Duration
		condition string
		want      engine.Status
		warnings  int
	}{
		{time.Minute, "", engine.StatusTodo, 0},
		{time.Hour, "", engine.StatusDone, 0},
		{time.Hour, "Progressing", engine.StatusTodo, 0},
		{90 * 24 * time.Hour, "Degraded", engine.StatusDone, 1},
	} {
		if got := observeFinished("4.20.33", c.age, operatorIn("console", c.condition), cluster.RealPace()); got.Status != c.want || len(got.Warnings) != c.warnings {
			t.Errorf("%+v: %+v", c, got)
		}
	}
}
