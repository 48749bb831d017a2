package answers

import (
	"strings"
	"testing"
)

const (
	twoMore = "{name: cp2, role: control-plane, address: 192.0.2.51}, {name: cp3, role: control-plane, address: 192.0.2.52}"
	shared  = "network: {apiAddress: 192.0.2.60, ingressAddress: 192.0.2.61}\n"
)

func TestNodesThatCannotFormACluster(t *testing.T) {
	for _, c := range []struct{ nodes, more, says string }{
		{"{name: cp2, role: control-plane, address: 192.0.2.51}", shared, "two control planes"},
		{twoMore + ", {name: cp4, role: control-plane, address: 192.0.2.53}", shared, "4 control planes"},
		{twoMore, "network: {ingressAddress: 192.0.2.61}\n", "network.apiAddress"},
		{twoMore, "network: {apiAddress: 192.0.2.60}\n", "network.ingressAddress"},
		{twoMore, "network: {apiAddress: 192.0.2.60, ingressAddress: 192.0.2.60}\n", "both the API and the ingress"},
		{twoMore, "network: {apiAddress: 192.0.2.51, ingressAddress: 192.0.2.61}\n", "both the node cp2 and the API"},
		{twoMore, "network: {apiAddress: 198.51.100.60, ingressAddress: 192.0.2.61}\n", "in the subnet of node.address"},
		{"{name: w1, address: 192.0.2.53}", "network: {apiAddress: 192.0.2.60}\n", "only with three control planes"},
		{"{name: w1, address: 192.0.2.50}", "", "both the first node and the node w1"},
		{"{name: w1, address: 192.0.2.1}", "", "both the gateway and the node w1"},
		{"{name: w1, address: 192.0.2.53}, {name: w2, address: 192.0.2.53}", "", "both the node w1 and the node w2"},
		{`{name: w1, address: 192.0.2.53, mac: "52:54:00:00:00:50"}`, "", "the MAC"},
		{"{name: w1, address: 198.51.100.53}", "", "in the subnet of node.address"},
		{"{name: w1, address: 192.0.2.53/25}", "", "all nodes share one subnet"},
		{"{name: api, address: 192.0.2.53}", "", "needs that DNS name"},
		{"{name: w1, address: 192.0.2.53, ssh: me@host}", "", "only with distribution kubernetes"},
	} {
		t.Run(c.says, func(t *testing.T) { wantProblem(t, base+"nodes: ["+c.nodes+"]\n"+c.more, sources(), c.says) })
	}
}

func TestSavedNodesKeepInheriting(t *testing.T) {
	draft, _ := mustLoad(t, base+"nodes: [{name: w1, address: 192.0.2.53}, {name: w2, address: 192.0.2.54, memory: 32GiB}]\n")
	_, a := mustLoad(t, strings.Replace(string(draft.Marshal()), "\n  memory: 32GiB", "\n  memory: 48GiB", 1))
	if inherited, own := a.MachineOf(a.Nodes[0]).VM.Memory, a.MachineOf(a.Nodes[1]).VM.Memory; inherited != 48<<30 || own != 32<<30 {
		t.Errorf("the nodes have %s and %s, want the first node's new memory and their own", inherited, own)
	}
}

func TestADraftWithUnfinishedNodesKeepsTheSharedAddresses(t *testing.T) {
	draft, _ := mustLoad(t, base+"nodes: ["+twoMore+"]\n"+shared)
	draft.Set("nodes", "[{name: cp2, role: control-plane}, {name: cp3, role: control-plane}]")
	if saved := string(draft.Marshal()); !strings.Contains(saved, "192.0.2.60") || !strings.Contains(saved, "192.0.2.61") {
		t.Errorf("the draft is saved as:\n%s", saved)
	}
}
