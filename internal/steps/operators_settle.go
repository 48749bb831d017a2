package steps

import (
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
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
