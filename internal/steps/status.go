package steps

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/addon/serving"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// statusLimit is how long a part may take before it is Unknown.
const statusLimit = 2 * time.Second

// Status is a cluster as it is now. The JSON names are a public contract.
type Status struct {
	Name              string   `json:"name"`
	Domain            string   `json:"domain"`
	Distribution      string   `json:"distribution"`
	State             string   `json:"state"`
	Healthy           bool     `json:"healthy"`
	API               string   `json:"api,omitempty"`
	Console           string   `json:"console,omitempty"`
	VM                string   `json:"vm"`
	VMID              int      `json:"vmid,omitempty"`
	DNS               string   `json:"dns"`
	Node              string   `json:"node"`
	Operators         string   `json:"operators"`
	OperatorsHealthy  int      `json:"operatorsHealthy"`
	OperatorsTotal    int      `json:"operatorsTotal"`
	Version           string   `json:"version"`
	CertificateExpiry string   `json:"certificateExpiry"`
	Notes             []string `json:"notes,omitempty"` // why a part is unknown, and what to mind

	Nodes  []NodeStatus  `json:"nodes,omitempty"`
	Addons []AddonStatus `json:"addons,omitempty"`

	release cluster.Version
}

// StateOf names a cluster's phase for the user. The names are a public contract.
func StateOf(facts state.Facts) string {
	switch phase := cluster.PhaseOf(facts); {
	case phase.Destroyed():
		return "destroyed"
	case facts.Destroying:
		return "partly destroyed"
	case phase.Rebuilding():
		return "rebuilding"
	case phase.Installed():
		return "installed"
	case phase == cluster.PhaseNew:
		return "not started"
	}
	return "unfinished"
}

// Status reads all parts at once.
func (rb *Runbook) Status(ctx context.Context) Status {
	const none = "-"
	s := Status{
		Name: rb.State.Name, Domain: rb.Answers.Cluster.Domain(), Distribution: string(rb.Answers.Cluster.Distribution), State: StateOf(rb.State.Facts()),
		VMID: rb.State.View().VM.ID, VM: none, DNS: none, Node: none, Operators: none, Version: none, CertificateExpiry: none,
	}
	if phase := rb.Phase(); phase == cluster.PhaseNew || phase.Destroyed() {
		if err := rb.RefuseLostFacts(); err != nil {
			s.Notes = []string{withRemedy(err).Error()}
		}
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	var wg sync.WaitGroup
	var why [5]error
	var objects []kube.Node
	wg.Go(func() { s.Nodes, why[0] = machineStatuses(ctx, rb) })
	wg.Go(func() { s.DNS, why[1] = rb.dns.Status(ctx) })
	wg.Go(func() { objects, why[2] = clusterStatus(ctx, rb, &s) })
	wg.Go(func() { s.Addons, why[4] = addonStatuses(ctx, rb) })
	wg.Wait()
	s.VM, s.VMID = machinesStatus(s.Nodes), s.Nodes[0].VMID
	addNodeObjects(rb, s.Nodes, objects)
	// Only OpenShift carries on with an upgrade by itself.
	halfWay := rb.State.View().Revert != nil || rb.State.View().Upgrade != nil && !rb.distro.hasOperators
	s.Healthy = s.State == "installed" && why[2] == nil && !halfWay && s.partsAreHealthy()
	s.Notes = append(advice(rb, s), s.Notes...)
	if why[2] != nil { // that explains why the add-ons are unknown
		why[4] = nil
	}
	if s.VM == machine.Missing || s.VM == machine.Stopped || !rb.Phase().Sealed() { // that explains why the cluster does not answer
		why[2] = nil
	}
	if rb.Phase().Installed() {
		console, err := rb.Console()
		if s.API, s.Console = rb.APIURL(), console.URL; err != nil {
			why[3] = withRemedy(err)
		}
	}
	for i, part := range []string{"VM", "DNS", "cluster", "password", "add-ons"} {
		if errors.Is(why[i], context.DeadlineExceeded) {
			why[i] = fmt.Errorf("no answer in %s", statusLimit)
		}
		if why[i] != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("%s: %v", part, why[i]))
		}
	}
	if warning := serving.Warning(rb.Cluster); warning != "" {
		s.Notes = append(s.Notes, warning)
	}
	if end := rb.distro.FirstCertificatesExpire(); !end.IsZero() && s.VM != machine.Stopped && s.VM != machine.Missing {
		s.Notes = append(s.Notes, "The first day's certificates expire "+cluster.LocalTime(end)+"; keep the cluster on until "+keepOnUntil(end)+".")
	}
	return s
}

// withRemedy puts an error's hint into its text, for a note.
func withRemedy(err error) error {
	if hint := engine.HintOf(err); hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

// clusterStatus returns the cluster's nodes too, or nil if they could not be read.
func clusterStatus(ctx context.Context, rb *Runbook, s *Status) ([]kube.Node, error) {
	s.Node, s.Version, s.CertificateExpiry = cluster.Unknown, cluster.Unknown, cluster.Unknown
	if rb.distro.hasOperators {
		s.Operators = cluster.Unknown
	}
	client, err := rb.Kube()
	if err != nil {
		return nil, withRemedy(err)
	}
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	s.Node, s.CertificateExpiry = nodeStatus(nodes), client.ServerExpiry().UTC().Format(time.RFC3339)
	if s.release, err = rb.distro.Version(ctx, client, nodes); err != nil {
		return nodes, err
	}
	if s.Version = s.release.Running; !rb.distro.hasOperators {
		return nodes, nil
	}
	operators, err := client.Operators(ctx)
	if err != nil {
		return nodes, err
	}
	waiting, _ := cluster.UnhealthyOperators(operators)
	s.OperatorsHealthy, s.OperatorsTotal = len(operators)-len(waiting), len(operators)
	s.Operators = fmt.Sprintf("%d/%d", s.OperatorsHealthy, s.OperatorsTotal)
	if len(waiting) > 0 {
		s.Notes = append(s.Notes, "Operators that are not healthy: "+cluster.ShortList(waiting))
	}
	return nodes, nil
}

func nodeStatus(nodes []kube.Node) string {
	ready := 0
	for _, n := range nodes {
		if n.Ready() {
			ready++
		}
	}
	if len(nodes) == 1 {
		return [...]string{"NotReady", "Ready"}[ready]
	}
	return fmt.Sprintf("%d of %d Ready", ready, len(nodes))
}
