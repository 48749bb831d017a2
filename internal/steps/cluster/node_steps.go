package cluster

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"snowiz/internal/engine"
)

// StepID returns the ID that a step has for this node. The first node's steps name no node.
func (n Node) StepID(id string) string {
	if n.First {
		return id
	}
	return engine.NodeID(id, n.Name)
}

// Step makes a step this node's. The hints of a further node's step then name its own answers.
func (n Node) Step(s engine.Step) engine.Step {
	if n.First {
		return s
	}
	s.ID, s.Title, s.Node = n.StepID(s.ID), s.Title+" "+n.Name, n.Name
	if observe, apply := s.Observe, s.Apply; observe != nil {
		s.Observe = func(ctx context.Context) (engine.Finding, error) {
			found, err := observe(ctx)
			found.Hint = n.OwnKeys(found.Hint)
			for i, w := range found.Warnings {
				found.Warnings[i].Hint = n.OwnKeys(w.Hint)
			}
			return found, n.withOwnKeys(err)
		}
		s.Apply = func(ctx context.Context, r *engine.Reporter) error { return n.withOwnKeys(apply(ctx, r)) }
	}
	return s
}

func (n Node) withOwnKeys(err error) error {
	if hint := engine.HintOf(err); n.OwnKeys(hint) != hint {
		return &engine.Problem{Class: engine.ClassOf(err), Err: err, Hint: n.OwnKeys(hint)}
	}
	return err
}

// entryKeys maps the first node's answers to those in a further node's entry.
func entryKeys() map[string]string {
	return map[string]string{
		"node.address": "address", "node.mac": "mac", "node.nmstate": "nmstate", "node.hostname": "hostname", "host.ssh": "ssh",
		"vm.cores": "cores", "vm.memory": "memory", "vm.disk": "disk", "proxmox.node": "proxmoxNode", "proxmox.storage": "storage",
	}
}

var answerKey = regexp.MustCompile(`\b\w+\.\w+\b`)

// OwnKeys replaces the first node's answer keys in a hint with this node's, such as nodes[0].memory.
func (n Node) OwnKeys(hint string) string {
	if n.First || n.Departed {
		return hint
	}
	return answerKey.ReplaceAllStringFunc(hint, func(key string) string {
		if own, ok := entryKeys()[key]; ok {
			return fmt.Sprintf("nodes[%d].%s", n.index, own)
		}
		return key
	})
}

// ReinstallHint says how to install the node again. Only a worker can be replaced by itself.
func (n Node) ReinstallHint() string {
	if n.IsWorker() {
		return "take " + n.Name + " out of nodes and run again, then put it back and run once more"
	}
	return "install again with `snowiz rebuild " + n.cluster.State.Name + "`"
}

// Checks makes checks this node's. MergeChecks then joins them with those of the other nodes.
func (n Node) Checks(checks ...engine.Check) []engine.Check {
	if len(n.cluster.Answers.Nodes) == 0 {
		return checks
	}
	for i, check := range checks {
		if !n.First {
			checks[i].Keys = append(slices.Clone(check.Keys), "nodes")
		}
		checks[i].Run = func(ctx context.Context) engine.Outcome {
			o := check.Run(ctx)
			o.Nodes, o.Hint = []string{n.Name}, n.OwnKeys(o.Hint)
			return o
		}
	}
	return checks
}
