package cluster

import (
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"

	"snowiz/internal/lab/tap"
)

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

func (m Member) addresses() []any {
	return []any{Object{"type": "InternalIP", "address": m.Guest.Address.String()}, Object{"type": "Hostname", "address": m.Name()}}
}

// collectPods deletes the pods of a Node that has been deleted.
func collectPods(c *controlPlane) error {
	for _, pod := range c.List(Ref{Resource: "pods"}) {
		if name := Text(pod, "spec", "nodeName"); name != "" && c.Get(nodeRef(name)) == nil {
			c.Delete(refOf("pods", pod))
		}
	}
	return nil
}

var evictionPath = regexp.MustCompile(`^/api/v1/namespaces/([^/]+)/pods/([^/]+)/eviction$`)

// evict deletes a pod, unless a budget that selects it allows no disruption.
func (c *controlPlane) evict(r *http.Request, ref Ref) tap.Reply {
	var body Object
	pod := c.Get(ref)
	switch {
	case json.NewDecoder(r.Body).Decode(&body) != nil || body["kind"] != "Eviction" || body["apiVersion"] != "policy/v1" || Text(body, "metadata", "name") != ref.Name:
		return refuse(http.StatusBadRequest, "BadRequest", "name in URL does not match name in Eviction object")
	case pod == nil:
		return refuse(http.StatusNotFound, "NotFound", "pods %q not found", ref.Name)
	}
	for _, budget := range c.List(Ref{Resource: budgets, Namespace: ref.Namespace}) {
		selector, _ := Field(budget, "spec", "selector", "matchLabels").(Object)
		labels, _ := Field(pod, "metadata", "labels").(Object)
		if reflect.DeepEqual(Merge(labels, selector), Merge(labels, nil)) && Field(budget, "spec", "maxUnavailable") == 0.0 {
			reply := refuse(http.StatusTooManyRequests, "TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget.")
			reply.NoChange = true
			return reply
		}
	}
	c.Delete(ref)
	return tap.JSON(http.StatusCreated, Object{"kind": "Status", "apiVersion": "v1", "status": "Success", "code": http.StatusCreated})
}
