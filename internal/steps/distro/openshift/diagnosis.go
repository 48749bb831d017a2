package openshift

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/wire"
)

// nodeUser is the account that the SSH keys of the answers open.
const nodeUser = "core"

var errNoAnswer = errors.New("the API does not answer")

// observation is what one poll of an install has seen.
type observation struct {
	log       openshift.Progress
	vm        proxmox.VM
	agent     wire.Presence // of the agent's port; Refuses still proves that the node is up
	apiErr    error
	version   kube.ClusterVersion
	operators []kube.Operator
	hosts     []host // if there are several
}

// history is what the observations of one install add up to.
type history struct {
	stage openshift.Stage
	// highest holds the highest figures so far. Operators come and go, and the
	// count of manifests falls back, so only a new high is progress.
	highest      [6]int
	idle, silent time.Duration
	answered     bool // the node has been heard from
	// noAgent is how long the node has been up with neither its agent nor its API ever listening.
	noAgent   time.Duration
	listened  bool
	agentLeft bool // after the disk was written
	last      time.Time
}

// add takes in an observation. The time since the last one is capped at longest, so that a laptop's
// sleep is not taken for a stall.
func (c *history) add(s observation, now time.Time, longest time.Duration) {
	elapsed := min(now.Sub(c.last), longest)
	c.last, c.stage = now, max(c.stage, s.log.Stage)
	// The bootstrap has an API too, but only the installed system has it without the agent.
	if s.apiErr == nil && s.agent == wire.Refuses {
		c.stage = max(c.stage, openshift.Initializing)
	}
	c.agentLeft = c.agentLeft || c.stage >= openshift.Rebooting && s.agent != wire.Listens
	c.idle, c.silent = c.idle+elapsed, c.silent+elapsed
	if s.agent != wire.Silent || !errors.Is(s.apiErr, errNoAnswer) {
		c.silent, c.answered = 0, true
	}
	if c.listened = c.listened || s.agent == wire.Listens || !errors.Is(s.apiErr, errNoAnswer); c.listened {
		c.noAgent = 0
	} else if s.agent == wire.Refuses {
		c.noAgent += elapsed
	}
	waiting, _ := cluster.UnhealthyOperators(s.operators)
	for i, figure := range [...]int{int(c.stage), s.log.DiskPercent, s.log.Applied, len(s.operators), len(s.operators) - len(waiting), progress(s.hosts)} {
		if figure > c.highest[i] {
			c.highest[i], c.idle = figure, 0
		}
	}
}

// diagnosis is one line on an install, with the fix if it is in trouble.
type diagnosis struct {
	event   engine.Event
	trouble bool
}

// installEvent reports the progress of an install, with its count of operators.
func installEvent(stage openshift.Stage, text string, healthy, total int) engine.Event {
	behind := map[openshift.Stage]int{
		openshift.Validating: 1, openshift.Preparing: 2, openshift.Bootstrapping: 2, openshift.WritingDisk: 2,
		openshift.Rebooting: 3, openshift.Initializing: 4, openshift.Complete: 4,
	}
	e := engine.Event{Kind: engine.KindProgress, Stages: []string{"Boot", "Validate", "Write disk", "Reboot", "Operators"}, Stage: behind[stage], Text: text}
	if stage >= openshift.Initializing && total > 0 {
		e.Unit, e.Total, e.Done = "operators", int64(total), int64(healthy)
	}
	return e
}

func (ins *Install) diagnose(s observation, c *history) diagnosis {
	waiting, _ := cluster.UnhealthyOperators(s.operators)
	e := installEvent(c.stage, "", len(s.operators)-len(waiting), len(s.operators))
	if e.Text, e.Hint = ins.trouble(s, c); e.Text != "" {
		return diagnosis{e, true}
	}
	e.Text = ins.activity(s, c)
	return diagnosis{event: e}
}

// trouble returns the likely cause of a stall and its fix, or nothing.
func (ins *Install) trouble(s observation, c *history) (cause, fix string) {
	a := ins.cluster.Answers
	console := ins.cluster.Proxmox().ConsoleURL(s.vm)
	_, degraded := cluster.UnhealthyOperators(s.operators)
	overdue := overdueValidations(s.log.Failing, c.last, ins.cluster.Pace)
	rebuild := fmt.Sprintf("`snowiz rebuild %s --answers FILE`", ins.cluster.State.Name)
	gather := fmt.Sprintf("collect its logs with `ssh %s agent-gather -O > agent-gather.tar.xz`", ins.cluster.FirstNode().SSHTarget(nodeUser))
	for _, h := range s.hosts {
		if cause, fix := ins.hostTrouble(h, c); cause != "" {
			return h.machine.Node().Name + ": " + cause, h.machine.Node().OwnKeys(fix)
		}
	}
	switch {
	case c.stage < openshift.Initializing && s.log.BootedAgain, c.stage == openshift.Rebooting && c.agentLeft && s.agent == wire.Listens:
		return "The ISO booted again after the disk was written, and began a new install",
			fmt.Sprintf("in Proxmox put the disk first in the boot order of %s, then stop and start the VM; or run `snowiz rebuild %s`", s.vm, ins.cluster.State.Name)
	case c.silent >= ins.cluster.Pace.Silence && (c.stage < openshift.Rebooting || c.silent >= 3*ins.cluster.Pace.Silence):
		return explainSilence(ins.cluster.FirstNode(), s.vm, console)
	case c.stage == openshift.Booting && c.noAgent >= ins.cluster.Pace.Silence:
		return "The node is up, but its agent has not started: most likely it cannot pull images", fmt.Sprintf(
			"check %s; the VM's console shows what the node can reach, at %s. After correcting an answer, run %s", networkAdvice(a), console, rebuild)
	case len(overdue) > 0:
		return explainValidations(overdue, s.hosts, rebuild, gather)
	case s.log.FailedPreparations > 1: // one failure is often made good by the next try
		return "The node's preparation for the install fails again and again", gather + "; the usual causes are images that cannot be pulled, and a manifest in image.manifests"
	case s.log.Unregistered && c.idle >= ins.cluster.Pace.Silence:
		return "The agent runs, but has not accepted the cluster's configuration", fmt.Sprintf("ask it why: ssh %s journalctl -u agent-register-cluster", ins.cluster.FirstNode().SSHTarget(nodeUser))
	case s.log.HostError != "" && c.stage < openshift.Initializing:
		return "The node reports a failure: " + s.log.HostError, fmt.Sprintf("%s, then run `snowiz rebuild %s`", gather, ins.cluster.State.Name)
	case len(degraded) == 0 || c.idle < ins.cluster.Pace.Silence: // operators are degraded for a while in every install
		return "", ""
	case s.log.SlowDisk != "":
		return fmt.Sprintf("The storage %s is too slow for etcd, which is the likely reason why %s is degraded", a.Proxmox.Storage, degraded[0].Metadata.Name),
			"move the VM's disk to an SSD, or set proxmox.storage to one and run " + rebuild + ". The node said: " + s.log.SlowDisk
	}
	name := degraded[0].Metadata.Name
	return fmt.Sprintf("The operator %s is degraded: %.200s", name, degraded[0].Status.Conditions.Get("Degraded").Message), "see `oc describe clusteroperator " + name + "`"
}

// activity says what a healthy install is doing.
func (ins *Install) activity(s observation, c *history) string {
	waiting, _ := cluster.UnhealthyOperators(s.operators)
	switch {
	case len(s.hosts) > 0 && (c.stage < openshift.Initializing || s.version.Installed()):
		return hostsActivity(s, c)
	case c.stage == openshift.Booting && !c.answered:
		return fmt.Sprintf("Waiting for the node to answer at %s; it is booting or rebooting", ins.cluster.FirstNode().Address)
	case c.stage == openshift.Booting:
		return "The node is up; waiting for its agent"
	case c.stage == openshift.Validating:
		return "The agent is validating the node"
	case c.stage == openshift.Preparing:
		return "Preparing: pulling images and measuring the disk"
	case c.stage == openshift.Bootstrapping:
		return "Bootstrapping the control plane"
	case c.stage == openshift.WritingDisk:
		return fmt.Sprintf("Writing the disk: %d%%", s.log.DiskPercent)
	case c.stage == openshift.Rebooting:
		return "The node is rebooting from its disk"
	case s.apiErr != nil:
		return "The node or its API is rebooting, as it does several times"
	case len(waiting) > 0:
		return "Waiting for " + cluster.ShortList(waiting)
	}
	return "Waiting for the cluster to report its version complete"
}

// stallError is the error with which a run gives up.
func (ins *Install) stallError(s observation, d diagnosis) error {
	text := d.event.Text
	if !d.trouble && s.apiErr != nil && !errors.Is(s.apiErr, errNoAnswer) {
		text += " (" + s.apiErr.Error() + ")"
	}
	return engine.Failed("no progress for %s: %s", ins.cluster.StallTimeout(), text).WithHint(
		"%s\nThe VM keeps running: run snowiz again to carry on, with --stall-timeout to wait longer. `snowiz logs --bundle` packs a bug report.",
		cmp.Or(d.event.Hint, "the VM's console is at "+ins.cluster.Proxmox().ConsoleURL(s.vm)))
}
