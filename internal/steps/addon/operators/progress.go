package operators

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
)

// progress returns the operator's ClusterServiceVersion once that runs. Until then
// the error says what OLM is doing, or ends the wait with what it cannot get past.
func progress(ctx context.Context, client *kube.Client, s *kube.Subscription) (kube.ClusterServiceVersion, error) {
	if s == nil {
		return kube.ClusterServiceVersion{}, addon.GiveUp(engine.Failed("the Subscription has been deleted").WithHint("run again to make a new one"))
	}
	namespace := s.Metadata.Namespace
	var csv *kube.ClusterServiceVersion
	var plan *kube.InstallPlan
	var err error
	if name := s.Status.InstalledCSV; name != "" {
		csv, err = kube.Find[kube.ClusterServiceVersion](ctx, client, kube.OLM("clusterserviceversions"), namespace, name)
	}
	if csv != nil && csv.Status.Phase == "Succeeded" {
		return *csv, nil
	}
	if name := s.Status.InstallPlanRef.Name; name != "" && err == nil {
		plan, err = kube.Find[kube.InstallPlan](ctx, client, kube.OLM("installplans"), namespace, name)
	}
	return kube.ClusterServiceVersion{}, cmp.Or(err, diagnose(*s, plan, csv))
}

// abandoned reports whether OLM has stopped trying to install a Subscription.
func abandoned(s kube.Subscription) bool {
	return s.Status.Conditions.Is("InstallPlanFailed") || s.Status.Conditions.Is("BundleUnpackFailed")
}

// diagnose explains an operator that does not run. The plan and the CSV are nil until they exist.
func diagnose(s kube.Subscription, plan *kube.InstallPlan, csv *kube.ClusterServiceVersion) error {
	oc, conditions := "oc -n "+s.Metadata.Namespace, s.Status.Conditions
	giveUp := func(hint, format string, args ...any) error {
		return addon.GiveUp(engine.Failed(format, args...).WithHint("%s", hint))
	}
	groupHint := "the namespace needs exactly one OperatorGroup, in a mode that the operator supports: see `" + oc + " get operatorgroups`"
	if csv != nil {
		if slices.Contains([]string{"NoOperatorGroup", "TooManyOperatorGroups", "UnsupportedOperatorGroup"}, csv.Status.Reason) {
			return giveUp(groupHint, "%s cannot start: %s", csv.Metadata.Name, csv.Status.Message)
		}
		// OLM tries a failed one again, so that is waited for too.
		return errors.New(strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", csv.Metadata.Name, cmp.Or(csv.Status.Phase, "new"), csv.Status.Message), ": "))
	}
	resolution := conditions.Get("ResolutionFailed")
	unsatisfiable := resolution.Status == "True" && resolution.Reason == "ConstraintsNotSatisfiable"
	switch {
	case unsatisfiable && strings.Contains(resolution.Message, "not referenced by a subscription"):
		return giveUp("delete the one that `"+oc+" get csv` shows, which a deleted Subscription has left, and run again", "an earlier install is in the way: %s", resolution.Message)
	case unsatisfiable && !strings.Contains(resolution.Message, "no operators found from catalog"):
		return giveUp("choose another channel or catalog; if it names another operator, fix that one's Subscription", "OLM finds no version to install: %s", resolution.Message)
	case conditions.Is("BundleUnpackFailed"):
		return giveUp("check that the node can pull from the operator's registry, delete the failed job that `oc -n "+kube.Marketplace+" get jobs` shows, and run again",
			"the operator's bundle could not be fetched: %s", conditions.Get("BundleUnpackFailed").Message)
	case conditions.Is("InstallPlanFailed"):
		return giveUp("fix that and run again; a Subscription of your own must be deleted first", "the install plan failed: %s", conditions.Get("InstallPlanFailed").Message)
	case s.Status.InstalledCSV != "":
		// This is waited for too, since OLM deletes the old one in an upgrade.
		return fmt.Errorf("%s is gone; if it stays so, run `%s delete subscription %s`, and apply the answers again", s.Status.InstalledCSV, oc, s.Metadata.Name)
	case resolution.Status == "True":
		return fmt.Errorf("OLM cannot choose a version yet: %s", resolution.Message)
	case plan != nil && plan.Status.Phase == "RequiresApproval":
		return giveUp(fmt.Sprintf("approve it with `%s patch installplan %s --type=merge -p '{\"spec\":{\"approved\":true}}'`, and run again", oc, s.Status.InstallPlanRef.Name),
			"the install waits for approval, as all do in a namespace with a Subscription that is set to Manual")
	case plan != nil:
		if text := cmp.Or(plan.Status.Conditions.Get("Installed").Message, plan.Status.Message); strings.Contains(text, "operator group") {
			return giveUp(groupHint, "the install plan is stuck: %s", text)
		}
		return errors.New("OLM is creating the operator's objects")
	case conditions.Is("BundleUnpacking"):
		return errors.New("OLM is fetching the operator's bundle")
	case conditions.Is("CatalogSourcesUnhealthy"):
		return fmt.Errorf("a catalog is unhealthy, which can hold up every operator: %s", conditions.Get("CatalogSourcesUnhealthy").Message)
	}
	return errors.New("OLM is choosing a version")
}
