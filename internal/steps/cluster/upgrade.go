package cluster

import (
	"context"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
)

// Offer is what a cluster could be upgraded to. The JSON names are a public contract.
type Offer struct {
	Version string `json:"version"`
	Channel string `json:"channel,omitempty"`
	// UpgradingTo is set while an upgrade is under way.
	UpgradingTo string   `json:"upgradingTo,omitempty"`
	Updates     []Update `json:"updates"` // the newest first
	Notes       []string `json:"notes,omitempty"`
}

// Update is one release on offer.
type Update struct {
	Version     string   `json:"version"`
	Recommended bool     `json:"recommended"`
	Risks       []string `json:"risks,omitempty"`
	Image       string   `json:"image,omitempty"`
}

// UpgradePlan is an upgrade that has passed its checks.
type UpgradePlan struct {
	From, To string
	// Resumed means that it is under way already, so nothing is left to ask.
	Resumed bool
	// Questions must each be answered with yes, before the last one about the upgrade itself.
	Questions []Question
	Effects   []string
	// Steps carry it out. They are nil if the cluster has that version.
	Steps []engine.Step
	// Cancel takes back what finding the plan has changed. It may be nil.
	Cancel func(context.Context) error
}

// Question is something that the user must agree to.
type Question struct {
	Text  string
	Lines []string
}

// RefuseJump returns a refusal unless a release or stream is newer than the running release, by one minor version at most.
func (c *Cluster) RefuseJump(running, to string) error {
	from, target := openshift.Version(running), openshift.Version(to)
	switch {
	case target.Stream() == "":
		return engine.Invalid("%q is no version", to).WithHint("give a release such as %s, or a stream such as %s", running, from.NextStream())
	case target.Stream() == from.Stream() && (target.IsStream() || !from.NewerThan(target)), target.Stream() == from.NextStream():
		return nil
	case target.Stream() == from.Stream() || from.IsPast(target.Stream()):
		return engine.Refused("%s runs %s, and a cluster cannot be downgraded to %s", c.State.Name, running, to).
			WithHint("revert to a snapshot from `snowiz snapshot list %s`; or erase the cluster and install that version, with `snowiz rebuild %[1]s --answers FILE`", c.State.Name)
	}
	return engine.Refused("%s runs %s, and an upgrade cannot skip a minor version on the way to %s", c.State.Name, running, to).
		WithHint("go one at a time, beginning with `snowiz upgrade %s --to %s`", c.State.Name, from.NextStream())
}

// RefuseUnready returns a refusal that names the nodes which are not Ready.
func (c *Cluster) RefuseUnready(nodes []kube.Node) error {
	var unready []string
	for _, node := range nodes {
		if !node.Ready() {
			unready = append(unready, node.Metadata.Name)
		}
	}
	if unready == nil {
		return nil
	}
	return engine.Refused("these nodes are not Ready: %s", ShortList(unready)).WithHint("`snowiz status %s` says more, and `snowiz start %[1]s` starts what is off", c.State.Name)
}

// Version is what a cluster says of its release.
type Version struct {
	Running     string
	UpgradingTo string // empty unless the cluster is upgrading itself
	Failure     string // why it cannot reach or keep its release, if it says that
}
