package machine

import (
	"context"
	"sync"
	"sync/atomic"

	"snowiz/internal/remote"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// SSH is a run's connection to a node, as root. A VM is reached with its build's
// own key and host key, and an existing host with the user's SSH settings.
type SSH struct {
	cluster *cluster.Cluster
	node    cluster.Node
	vmUser  string

	sharing sync.Once
	shared  atomic.Pointer[remote.Host]
	hangUp  func()
}

// NewSSH returns the connection to a node, which is opened at its first use. vmUser is the account on a VM.
func NewSSH(c *cluster.Cluster, node cluster.Node, vmUser string) *SSH {
	return &SSH{cluster: c, node: node, vmUser: vmUser}
}

// Target returns what ssh is given to reach the node.
func (s *SSH) Target() string { return s.node.SSHTarget(s.vmUser) }

// Host returns the node, for running commands on it.
func (s *SSH) Host() (remote.Host, error) {
	if shared := s.shared.Load(); shared != nil {
		return *shared, nil
	}
	if s.node.IsVM() {
		return s.vmHost(false)
	}
	host := remote.Host{Runner: s.cluster.Run, Target: s.Target(), Root: true}
	if file := s.node.Host.SSHConfig; file != "" {
		host.Options = []string{"-F", file}
	}
	return host, nil
}

// FirstContact returns a VM whose host key is recorded at the first connection.
// Proxmox can neither set nor tell a guest's host key, so the first one seen is
// trusted, for this build only.
func (s *SSH) FirstContact() (remote.Host, error) {
	if !s.cluster.HasBuildFile(s.knownHosts()) { // ssh would make it readable by others
		if err := s.cluster.State.WriteFile(state.BuildFile(s.cluster.State.View().Seal.Build, s.knownHosts()), nil); err != nil {
			return remote.Host{}, err
		}
	}
	return s.vmHost(true)
}

func (s *SSH) knownHosts() string { return s.node.BuildFile(state.KnownHosts) }

func (s *SSH) vmHost(firstContact bool) (remote.Host, error) {
	key, err := s.cluster.CredentialFile(state.SSHKey)
	if err != nil {
		return remote.Host{}, err
	}
	known, err := s.cluster.CredentialFile(s.knownHosts())
	identity := remote.Identity{KeyFile: s.cluster.State.Path(key), KnownHosts: s.cluster.State.Path(known), FirstContact: firstContact}
	return remote.Host{
		Runner: s.cluster.Run, Target: s.Target(), Options: identity.Options(), Root: true,
		Hint: "is the VM running? Renaming it or changing its cloud-init settings gives it a new host key: if you did that, delete " +
			identity.KnownHosts + " and run again",
	}, err
}

// KnowsHostKey reports whether the sealed build has recorded its VM's host key.
func (s *SSH) KnowsHostKey() bool {
	known, _ := s.cluster.Credential(s.knownHosts())
	return s.node.Phase().Sealed() && len(known) > 0
}

// Reachable reports whether there is a machine of this build to connect to.
func (s *SSH) Reachable() bool { return !s.node.IsVM() || s.KnowsHostKey() }

// Share has every later Host use one connection, which it opens to the given host.
func (s *SSH) Share(ctx context.Context, host remote.Host) {
	s.sharing.Do(func() {
		// Without a folder for its socket, each command makes its own connection.
		if dir, err := s.cluster.State.Scratch(s.node.StepID("ssh")); err == nil {
			shared, hangUp := host.Share(ctx, s.cluster.State.Path(dir))
			s.shared.Store(&shared)
			s.hangUp = hangUp
		}
	})
}

// Close ends the shared connection, if there is one.
func (s *SSH) Close() {
	if s.hangUp != nil {
		s.hangUp()
		s.shared.Store(nil)
	}
}
