package steps

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"snowiz/internal/kube"
)

// statusLimit is how long a part may take before it is Unknown.
const statusLimit = 2 * time.Second

// Status is a cluster as it is now. The JSON names are a public contract.
type Status struct {
	Name              string   `json:"name"`
	Domain            string   `json:"domain"`
	Distribution      string   `json:"distribution"`
	State             string   `json:"state"`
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
}

// Stage words how far the saved facts say that the install has come.
func (in *Install) Stage() string {
	switch facts := in.State.Facts(); {
	case !facts.Destroyed.IsZero():
		return "destroyed"
	case facts.Destroying:
		return "partly destroyed"
	case facts.Replacing.Build != "":
		return "rebuilding"
	case !facts.Completed.IsZero():
		return "installed"
	case facts.Started():
		return "unfinished"
	}
	return "not started"
}

// Status reads all parts at once.
func (in *Install) Status(ctx context.Context) Status {
	const none = "-"
	s := Status{
		Name: in.State.Name, Domain: in.Answers.Cluster.Domain(), Distribution: string(in.Answers.Cluster.Distribution), State: in.Stage(),
		VMID: in.State.Facts().VM.ID, VM: none, DNS: none, Node: none, Operators: none, Version: none, CertificateExpiry: none,
	}
	facts := in.State.Facts()
	if !facts.Started() || !facts.Destroyed.IsZero() {
		return s
	}
	ctx, cancel := context.WithTimeout(ctx, statusLimit)
	defer cancel()
	var wg sync.WaitGroup
	var why [3]error
	wg.Go(func() { s.VM, why[0] = in.machine().Status(ctx, &s.VMID) })
	wg.Go(func() { s.DNS, why[1] = in.dnsStatus(ctx) })
	wg.Go(func() { why[2] = in.clusterStatus(ctx, &s) })
	wg.Wait()
	for i, part := range []string{"VM", "DNS", "cluster"} {
		if errors.Is(why[i], context.DeadlineExceeded) {
			why[i] = fmt.Errorf("no answer in %s", statusLimit)
		}
		if why[i] != nil {
			s.Notes = append(s.Notes, fmt.Sprintf("%s: %v", part, why[i]))
		}
	}
	if end := in.firstExpiry(); !end.IsZero() {
		s.Notes = append(s.Notes, "The first day's certificates expire "+when(end)+"; keep the node on until "+keepOnUntil(end)+".")
	}
	return s
}

func (in *Install) clusterStatus(ctx context.Context, s *Status) error {
	s.Node, s.Version, s.CertificateExpiry = Unknown, Unknown, Unknown
	if in.Answers.IsOpenShift() {
		s.Operators = Unknown
	}
	client, err := in.kube()
	if err != nil {
		return err
	}
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return err
	}
	s.Node, s.CertificateExpiry = nodeStatus(nodes), client.ServerExpiry().UTC().Format(time.RFC3339)
	if !in.Answers.IsOpenShift() {
		if len(nodes) > 0 {
			s.Version = nodes[0].Status.NodeInfo.KubeletVersion
		}
		return nil
	}
	version, err := client.ClusterVersion(ctx)
	if err != nil {
		return err
	}
	s.Version = version.Status.Desired.Version
	operators, err := client.Operators(ctx)
	if err != nil {
		return err
	}
	waiting, _ := sighting{operators: operators}.waitingFor()
	s.OperatorsHealthy, s.OperatorsTotal = len(operators)-len(waiting), len(operators)
	s.Operators = fmt.Sprintf("%d/%d", s.OperatorsHealthy, s.OperatorsTotal)
	if len(waiting) > 0 {
		s.Notes = append(s.Notes, "Operators that are not healthy: "+some(waiting))
	}
	return nil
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
