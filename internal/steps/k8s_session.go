package steps

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/kubeadm"
	"snowiz/internal/remote"
	"snowiz/internal/state"
)

// session is a run's contact with a Kubernetes node. One look at the node
// serves every step until one changes it.
type session struct {
	looking singleflight.Group
	report  atomic.Pointer[kubeadm.Report]

	sharing sync.Once
	shared  atomic.Pointer[remote.Host]
	hangUp  func()
}

// Close ends the connection that the steps share, if they opened one.
func (in *Install) Close() {
	if in.session.hangUp != nil {
		in.session.hangUp()
	}
}

// nodeHost returns a Kubernetes node, as root.
func (in *Install) nodeHost() (remote.Host, error) {
	if shared := in.session.shared.Load(); shared != nil {
		return *shared, nil
	}
	if in.Answers.UsesProxmox() {
		return in.vmHost(false)
	}
	host := remote.Host{Runner: in.Run, Target: in.Answers.Host.SSH, Root: true}
	if file := in.Answers.Host.SSHConfig; file != "" {
		host.Options = []string{"-F", file}
	}
	return host, nil
}

// vmHost returns the VM that snowiz made, reached with its build's own key.
func (in *Install) vmHost(firstContact bool) (remote.Host, error) {
	key, err := in.CredentialFile(state.SSHKey)
	if err != nil {
		return remote.Host{}, err
	}
	known, err := in.CredentialFile(state.KnownHosts)
	identity := remote.Identity{KeyFile: in.State.Path(key), KnownHosts: in.State.Path(known), FirstContact: firstContact}
	return remote.Host{
		Runner: in.Run, Target: in.Answers.Kubernetes.User + "@" + in.address().String(), Options: identity.Options(), Root: true,
		Hint: "is the VM running? Renaming it or changing its cloud-init settings gives it a new host key: if you did that, delete " +
			identity.KnownHosts + " and run again",
	}, err
}

func (in *Install) owner() kubeadm.Owner {
	facts := in.State.Facts()
	return kubeadm.Owner{Install: facts.InstallID, Build: facts.Seal.Build, Domain: in.Answers.Cluster.Domain()}
}

func (in *Install) sysctls() []string {
	return kubeadm.Sysctls(slices.ContainsFunc(in.Answers.Network.Pods, func(p netip.Prefix) bool { return p.Addr().Is6() }))
}

// inspect returns what is on the node.
func (in *Install) inspect(ctx context.Context) (kubeadm.Report, error) {
	report, err, _ := in.session.looking.Do("", func() (any, error) {
		if known := in.session.report.Load(); known != nil {
			return *known, nil
		}
		host, err := in.nodeHost()
		if err != nil {
			return kubeadm.Report{}, err
		}
		report, err := kubeadm.Node{Host: host}.Inspect(ctx, in.sysctls())
		if err == nil {
			in.session.report.Store(&report)
		}
		return report, err
	})
	return report.(kubeadm.Report), err
}

// reachable reports whether there is a machine of this build to look at.
func (in *Install) reachable() bool { return !in.Answers.UsesProxmox() || in.knowsHostKey() }

// observeNode makes an Observe from a judge of the node. Until the node carries
// this build's marker, nothing on it counts, and todo is the finding.
func (in *Install) observeNode(todo string, judge func(context.Context, kubeadm.Report) (engine.Finding, error)) func(context.Context) (engine.Finding, error) {
	return func(ctx context.Context) (engine.Finding, error) {
		if !in.State.Facts().Sealed() || !in.reachable() {
			return engine.Todo("%s", todo), nil
		}
		report, err := in.inspect(ctx)
		if err != nil || report.Owner != in.owner() {
			return engine.Todo("%s", todo), err
		}
		return judge(ctx, report)
	}
}

// changeNode makes an Apply that works on the node, given the last look at it.
func (in *Install) changeNode(change func(context.Context, kubeadm.Node, kubeadm.Report) error) func(context.Context, *engine.Reporter) error {
	return func(ctx context.Context, r *engine.Reporter) error {
		defer in.session.report.Store(nil)
		seen, err := in.inspect(ctx)
		if err != nil {
			return err
		}
		host, err := in.nodeHost()
		if err != nil {
			return err
		}
		in.session.sharing.Do(func() {
			// Without a folder for its socket, each command makes its own connection.
			if dir, err := in.State.Scratch("ssh"); err == nil {
				shared, hangUp := host.Share(ctx, in.State.Path(dir))
				in.session.shared.Store(&shared)
				in.session.hangUp = hangUp
			}
		})
		return change(ctx, kubeadm.Node{Host: host, Owner: in.owner(), Log: r}, seen)
	}
}

// await polls the cluster until ready returns nil, and shows why not yet.
func (in *Install) await(ctx context.Context, r *engine.Reporter, ready func(context.Context, *kube.Client) error) error {
	client, err := in.kube()
	if err != nil {
		return err
	}
	poll := engine.Poll{Every: in.Pace.Poll, Stall: in.stallTimeout()}
	if err := engine.Wait(ctx, r, poll, func(ctx context.Context) error { return ready(ctx, client) }); err != nil {
		// The cause is kept as text only: a Transient one would make the engine sit through the wait again.
		return engine.Failed("%v", err).WithHint("on the node, `journalctl -u kubelet` (or /var/log/kubelet.log) and /var/log/pods say more; then run again")
	}
	return nil
}

// complete reports whether the cluster has been up. From then on it is the
// user's: snowiz restores what is missing, and overwrites nothing.
func (in *Install) complete() bool { return !in.State.Facts().Completed.IsZero() }
