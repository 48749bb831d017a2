package kubernetes

import (
	"context"
	"net/netip"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
)

// Session is a run's contact with one node, and is given to every step. One inspection of the node
// serves all steps until one of them changes it.
type Session struct {
	SSH *machine.SSH

	cluster    *cluster.Cluster
	node       cluster.Node
	vm         *machine.VM // not used for an existing host
	programs   programs
	inspecting singleflight.Group
	report     atomic.Pointer[kubeadm.Report]
}

func (s *Session) owner() kubeadm.Owner {
	facts := s.cluster.State.View()
	owner := kubeadm.Owner{Install: facts.InstallID, Build: facts.Seal.Build, Domain: s.cluster.Answers.Cluster.Domain()}
	if !s.node.First { // two entries that lead to one machine must not both take it
		owner.Domain = s.node.Name + "." + owner.Domain
	}
	return owner
}

func (s *Session) sysctls() []string {
	return kubeadm.Sysctls(slices.ContainsFunc(s.cluster.Answers.Network.Pods, func(p netip.Prefix) bool { return p.Addr().Is6() }))
}

// inspect returns what is on the node.
func (s *Session) inspect(ctx context.Context) (kubeadm.Report, error) {
	report, err, _ := s.inspecting.Do("", func() (any, error) {
		if known := s.report.Load(); known != nil {
			return *known, nil
		}
		host, err := s.SSH.Host()
		if err != nil {
			return kubeadm.Report{}, err
		}
		report, err := kubeadm.Node{Host: host}.Inspect(ctx, s.sysctls())
		if err == nil {
			s.report.Store(&report)
		}
		return report, err
	})
	return report.(kubeadm.Report), err
}

// observeNode makes an Observe from a function that reads the node's report. Until the node carries
// this build's marker, nothing on it counts, and todo is the finding.
func (s *Session) observeNode(todo string, observe func(context.Context, kubeadm.Report) (engine.Finding, error)) func(context.Context) (engine.Finding, error) {
	return func(ctx context.Context) (engine.Finding, error) {
		if !s.node.Phase().Sealed() || !s.SSH.Reachable() {
			return engine.Todo("%s", todo), nil
		}
		report, err := s.inspect(ctx)
		if err != nil || report.Owner != s.owner() {
			return engine.Todo("%s", todo), err
		}
		return observe(ctx, report)
	}
}

// changeNode makes an Apply that works on the node, given the last report of it.
func (s *Session) changeNode(change func(context.Context, kubeadm.Node, kubeadm.Report) error) func(context.Context, *engine.Reporter) error {
	return func(ctx context.Context, r *engine.Reporter) error {
		defer s.report.Store(nil)
		seen, err := s.inspect(ctx)
		if err != nil {
			return err
		}
		host, err := s.SSH.Host()
		if err != nil {
			return err
		}
		s.SSH.Share(ctx, host)
		return change(ctx, kubeadm.Node{Host: host, Owner: s.owner(), Log: r}, seen)
	}
}

// await polls the cluster until ready returns nil, and shows why not yet.
func (s *Session) await(ctx context.Context, r *engine.Reporter, ready func(context.Context, *kube.Client) error) error {
	client, err := s.cluster.Kube()
	if err != nil {
		return err
	}
	poll := engine.Poll{Every: s.cluster.Pace.Poll, Stall: s.cluster.StallTimeout()}
	if err := engine.Wait(ctx, r, poll, func(ctx context.Context) error { return ready(ctx, client) }); err != nil {
		// The cause is kept as text only: a Transient one would make the engine sit through the wait again.
		return engine.Failed("%v", err).WithHint("on the node, `journalctl -u kubelet` (or /var/log/kubelet.log) and /var/log/pods say more; then run again")
	}
	return nil
}

// RequireMarker refuses a Kubernetes node that is not of this install.
func (s *Session) RequireMarker(ctx context.Context) error {
	report, err := s.inspect(ctx)
	if err == nil && report.Owner.Install != s.cluster.State.View().InstallID {
		return engine.Refused("%s does not carry this cluster's marker", report.Hostname).WithHint("%s", s.node.OwnKeys("check that host.ssh names the right machine"))
	}
	return err
}

// HostBuild compares the build that an existing host is marked with and the sealed one.
func (s *Session) HostBuild(ctx context.Context) cluster.MachineBuild {
	facts := s.cluster.State.View()
	switch report, err := s.inspect(ctx); {
	case err != nil, report.Owner.Install != facts.InstallID, report.Owner.Build == facts.Replacing.Build:
		return cluster.UnknownBuild
	case report.Owner.Build == facts.Seal.Build:
		return cluster.ThisBuild
	}
	return cluster.AnotherBuild
}
