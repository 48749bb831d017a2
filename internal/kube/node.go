package kube

import (
	"context"
	"encoding/json"
	"net/netip"
	"slices"
	"time"
)

// Meta is the part of an object's metadata that snowiz reads.
type Meta struct {
	Name, Namespace      string
	UID, ResourceVersion string
	Generation           int64
	CreationTimestamp    time.Time
	DeletionTimestamp    time.Time // zero unless it is being deleted
	Labels               map[string]string
	Annotations          map[string]string
	OwnerReferences      []struct{ Kind string }
	ManagedFields        []struct {
		Manager  string
		FieldsV1 json.RawMessage
	}
}

// Condition is one entry of an object's status.
type Condition struct {
	Type, Status, Reason, Message string
	LastHeartbeatTime             time.Time // only a node's
}

// Conditions is an object's status.conditions.
type Conditions []Condition

// Get returns the condition of a type, or the zero one.
func (cs Conditions) Get(kind string) Condition {
	if i := slices.IndexFunc(cs, func(c Condition) bool { return c.Type == kind }); i >= 0 {
		return cs[i]
	}
	return Condition{}
}

// Is reports whether the condition of a type is True.
func (cs Conditions) Is(kind string) bool { return cs.Get(kind).Status == "True" }

// Node is a machine of the cluster.
type Node struct {
	Metadata Meta
	Spec     struct {
		PodCIDRs      []netip.Prefix
		Unschedulable bool
	}
	Status struct {
		Conditions  Conditions
		Allocatable map[string]string
		Addresses   []struct{ Type, Address string }
		NodeInfo    struct{ KubeletVersion string }
	}
}

// Ready reports whether the node takes pods.
func (n Node) Ready() bool { return n.Status.Conditions.Is("Ready") }

// Nodes lists the cluster's machines.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return List[Node](ctx, c, Resource{"", "v1", "nodes"}, "", "")
}

// Address returns the node's first internal address, which is unset until its kubelet has reported one.
func (n Node) Address() (address netip.Addr) {
	for _, a := range n.Status.Addresses {
		if a.Type == "InternalIP" && !address.IsValid() {
			address, _ = netip.ParseAddr(a.Address)
		}
	}
	return address
}

// NodeNamed returns the node of a list that has this name, or nil.
func NodeNamed(nodes []Node, name string) *Node {
	if i := slices.IndexFunc(nodes, func(n Node) bool { return n.Metadata.Name == name }); i >= 0 {
		return &nodes[i]
	}
	return nil
}

// FindNode reads one machine of the cluster, or returns nil if it has none of that name.
func (c *Client) FindNode(ctx context.Context, name string) (*Node, error) {
	return Find[Node](ctx, c, Core("nodes"), "", name)
}
