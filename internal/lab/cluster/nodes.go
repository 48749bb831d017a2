package cluster

import "slices"

const nodes = "nodes"

func nodeRef(name string) Ref { return Ref{Resource: nodes, Name: name} }

// kubeletSilent is the Ready condition of a node whose kubelet does not report.
func kubeletSilent() Object {
	return Object{"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown", "message": "Kubelet stopped posting node status."}
}

func isReady(node Object) bool {
	return slices.ContainsFunc(objectsAt(node, "status", "conditions"), func(c Object) bool { return c["type"] == "Ready" && c["status"] == "True" })
}

// nodeLifecycle marks the Node of a member that is down or gone as Unknown. As in
// Kubernetes, the Node stays until someone deletes it. When its kubelet is back,
// it reports what it did before.
func nodeLifecycle(c *controlPlane) error {
	for _, node := range c.List(Ref{Resource: nodes}) {
		name := Text(node, "metadata", "name")
		m, found := c.member(name)
		before, marked := c.LastReported[name]
		switch up := found && m.Up; {
		case up && marked:
			delete(c.LastReported, name)
			c.Patch(nodeRef(name), Object{"status": Object{"conditions": before}})
		case !up && !marked:
			if c.LastReported == nil {
				c.LastReported = map[string][]any{}
			}
			c.LastReported[name], _ = Field(node, "status", "conditions").([]any)
			c.Patch(nodeRef(name), Object{"status": Object{"conditions": []any{kubeletSilent()}}})
		}
	}
	return nil
}
