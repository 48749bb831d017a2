package cluster

import (
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/lab/world"
)

const (
	subscriptions  = "subscriptions.operators.coreos.com"
	installPlans   = "installplans.operators.coreos.com"
	csvs           = "clusterserviceversions.operators.coreos.com"
	operatorGroups = "operatorgroups.operators.coreos.com"
)

// olm takes each Subscription one stage further.
func olm(c *controlPlane) error {
	for _, s := range c.List(Ref{Resource: subscriptions}) {
		// These two stay until the Subscription is deleted.
		if hasCondition(s, "InstallPlanFailed") || hasCondition(s, "BundleUnpackFailed") {
			continue
		}
		conditions := []any{}
		if condition := c.install(s); condition != nil {
			conditions = append(conditions, condition)
		}
		c.Patch(refOf(subscriptions, s), Object{"status": Object{"conditions": conditions}})
	}
	return nil
}

func hasCondition(object Object, kind string) bool {
	return slices.ContainsFunc(objectsAt(object, "status", "conditions"), func(c Object) bool { return c["type"] == kind && c["status"] == "True" })
}

// resolve finds a Subscription's bundle, or says why there is none.
func (c *controlPlane) resolve(s Object) (b bundle, problem string) {
	name, channel, source := Text(s, "spec", "name"), Text(s, "spec", "channel"), Text(s, "spec", "source")
	offer, by := c.offer(source), " referenced by subscription "+Text(s, "metadata", "name")
	i := slices.IndexFunc(offer, func(b bundle) bool { return b.name == name })
	switch {
	case offer == nil || Text(s, "spec", "sourceNamespace") != marketplace:
		return b, "no operators found from catalog " + source + " in namespace " + marketplace + by
	case i < 0:
		return b, "no operators found in package " + name + " in the catalog" + by
	case channel != "" && !slices.Contains(offer[i].channels, channel):
		return b, "no operators found in channel " + channel + " of package " + name + " in the catalog" + by
	case Text(s, "status", "currentCSV") == "" && c.Get(Ref{csvs, Text(s, "metadata", "namespace"), offer[i].csv()}) != nil:
		return b, "clusterserviceversion " + offer[i].csv() + " exists and is not referenced by a subscription"
	}
	return offer[i], ""
}

// install returns the condition that the Subscription has now, or nil.
func (c *controlPlane) install(s Object) Object {
	namespace, fault := Text(s, "metadata", "namespace"), c.server.Settings.Fault
	b, problem := c.resolve(s)
	switch {
	case problem != "":
		return Condition("ResolutionFailed", true, "ConstraintsNotSatisfiable", "constraints not satisfiable: "+problem)
	case !c.after(s, "unpacked", 0.04):
		return Condition("BundleUnpacking", true, "UnpackingInProgress", "")
	case fault == world.BundleFails && b.name != "lvms-operator" && Text(s, "status", "currentCSV") == "":
		return Condition("BundleUnpackFailed", true, "BundleUnpackFailed", "bundle unpacking failed. Reason: DeadlineExceeded, and Message: Job was active longer than specified deadline")
	}
	plan := Ref{installPlans, namespace, "install-" + Text(s, "metadata", "uid")[:5]}
	manual := slices.ContainsFunc(c.List(Ref{Resource: subscriptions, Namespace: namespace}), func(s Object) bool { return Text(s, "spec", "installPlanApproval") == "Manual" })
	c.Ensure(plan, Object{"spec": Object{"approved": !manual, "clusterServiceVersionNames": []any{b.csv()}}})
	c.Patch(refOf(subscriptions, s), Object{"status": Object{"currentCSV": b.csv(), "installPlanRef": Object{"name": plan.Name, "namespace": namespace}}})
	groups := c.List(Ref{Resource: operatorGroups, Namespace: namespace})
	setPlan := func(phase, message string) Object {
		c.Patch(plan, Object{"status": Object{"phase": phase, "conditions": []any{Condition("Installed", phase == "Complete", "", message)}}})
		return Condition("InstallPlanPending", phase != "Complete", phase, message)
	}
	switch {
	case Text(c.Get(plan), "status", "phase") == "Complete":
	case Field(c.Get(plan), "spec", "approved") != true:
		return setPlan("RequiresApproval", "")
	case len(groups) == 0:
		return setPlan("Installing", "no operator group found that is managing this namespace")
	case len(groups) > 1:
		return setPlan("Installing", fmt.Sprintf("more than one operator group(s) are managing this namespace count=%d", len(groups)))
	default:
		setPlan("Complete", "")
		c.defineKinds(b)
		c.Put(Ref{csvs, namespace, b.csv()}, Object{"spec": Object{"version": b.version}})
		c.Patch(refOf(subscriptions, s), Object{"status": Object{"installedCSV": b.csv(), "state": "AtLatestKnown"}})
	}
	if csv := c.Get(Ref{csvs, namespace, b.csv()}); csv != nil {
		phase, reason, message := c.csvStatus(csv, b, groups)
		c.Patch(refOf(csvs, csv), Object{"status": Object{"phase": phase, "reason": reason, "message": message}})
	}
	return nil
}

func (c *controlPlane) csvStatus(csv Object, b bundle, groups []Object) (phase, reason, message string) {
	if len(groups) == 0 {
		return "Failed", "NoOperatorGroup", "csv in namespace with no operatorgroups"
	}
	mode := "MultiNamespace"
	switch targets, _ := Field(groups[0], "spec", "targetNamespaces").([]any); {
	case len(targets) == 0:
		mode = "AllNamespaces"
	case len(targets) == 1 && targets[0] == Text(csv, "metadata", "namespace"):
		mode = "OwnNamespace"
	case len(targets) == 1:
		mode = "SingleNamespace"
	}
	switch {
	case len(groups) > 1:
		return "Failed", "TooManyOperatorGroups", "csv created in namespace with multiple operatorgroups, can't pick one automatically"
	case !strings.Contains(b.modes, mode):
		return "Failed", "UnsupportedOperatorGroup", mode + " InstallModeType not supported"
	case !c.after(csv, "started", 0.02):
		return "Installing", "InstallWaiting", "installing: waiting for deployment " + b.name + " to become ready"
	case !c.after(csv, "ready", 0.02): // a slow node misses OLM's time limit, and OLM tries again
		return "Failed", "InstallCheckFailed", "install timeout"
	}
	return "Succeeded", "InstallSucceeded", "install strategy completed with no errors"
}

// defineKinds creates a bundle's CustomResourceDefinitions.
func (c *controlPlane) defineKinds(b bundle) {
	for _, definition := range b.kinds {
		parts := strings.Fields(definition)
		scope := "Namespaced"
		if strings.HasPrefix(parts[0], "Cluster") {
			scope = "Cluster"
		}
		c.Ensure(Ref{Resource: crds, Name: parts[1]}, Object{"spec": Object{"scope": scope, "names": Object{"kind": parts[0]}, "versions": []any{Object{"name": parts[2]}}}})
	}
}

// running returns the ClusterServiceVersion of an operator that runs, by a part of its name, or nil.
func (c *controlPlane) running(part string) Object {
	for _, csv := range c.List(Ref{Resource: csvs}) {
		if strings.Contains(Text(csv, "metadata", "name"), part) && Text(csv, "status", "phase") == "Succeeded" {
			return csv
		}
	}
	return nil
}
