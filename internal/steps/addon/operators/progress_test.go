package operators

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

func decode[T any](t *testing.T, status string) (object *T) {
	t.Helper()
	if status != "" {
		if err := json.Unmarshal([]byte(`{"status": `+status+`}`), &object); err != nil {
			t.Fatal(err)
		}
	}
	return object
}

func TestDiagnosisTellsWaitingFromFailure(t *testing.T) {
	condition := func(kind, reason, message string) string {
		return `{"conditions": [{"type": "` + kind + `", "status": "True", "reason": "` + reason + `", "message": "` + message + `"}]}`
	}
	unsatisfiable := func(message string) string {
		return condition("ResolutionFailed", "ConstraintsNotSatisfiable", message)
	}
	for _, c := range []struct {
		subscription, plan, csv, says string
		final                         bool
	}{
		{"{}", "", "", "choosing a version", false},
		{unsatisfiable("no operators found in package a"), "", "", "no version to install", true},
		{unsatisfiable("no operators found in channel b"), "", "", "no version to install", true},
		{unsatisfiable("a.v1 exists and is not referenced by a subscription"), "", "", "an earlier install is in the way", true},
		{unsatisfiable("no operators found from catalog c"), "", "", "cannot choose a version yet", false},
		{condition("ResolutionFailed", "ErrorPreventedResolution", "connection refused"), "", "", "connection refused", false},
		{condition("CatalogSourcesUnhealthy", "", "broken is down"), "", "", "can hold up every operator", false},
		{condition("BundleUnpacking", "", ""), "", "", "fetching", false},
		{condition("BundleUnpackFailed", "", "DeadlineExceeded"), "", "", "could not be fetched", true},
		{condition("InstallPlanFailed", "", "forbidden"), "{}", "", "plan failed: forbidden", true},
		{"{}", `{"phase": "RequiresApproval"}`, "", "waits for approval", true},
		{"{}", condition("Installed", "", "no operator group found"), "", "is stuck", true},
		{"{}", `{"phase": "Installing"}`, "", "creating", false},
		{`{"installedCSV": "a.v1"}`, `{"phase": "Complete"}`, "", "a.v1 is gone", false},
		{"{}", "{}", `{"phase": "Failed", "reason": "TooManyOperatorGroups"}`, "cannot start", true},
		{"{}", "{}", `{"phase": "Failed", "reason": "InstallCheckFailed", "message": "install timeout"}`, "Failed: install timeout", false},
	} {
		tries := 0
		err := engine.Wait(t.Context(), nil, engine.Poll{Tries: 2}, func(context.Context) error {
			tries++
			return diagnose(*decode[kube.Subscription](t, c.subscription), decode[kube.InstallPlan](t, c.plan), decode[kube.ClusterServiceVersion](t, c.csv))
		})
		if !strings.Contains(err.Error(), c.says) || (tries == 1) != c.final {
			t.Errorf("%+v: got %q after %d tries", c, err, tries)
		}
	}
}
