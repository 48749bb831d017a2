// Package steps owns what an install does: each distribution's list of steps,
// the steps themselves, and the checks that come before them.
package steps

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/google/uuid"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/proc"
	"snowiz/internal/proxmox"
	"snowiz/internal/secret"
	"snowiz/internal/state"
	"snowiz/internal/wire"
)

// World is all that lies outside the process.
type World struct {
	Net      wire.Network
	Run      proc.Runner
	Self     string // snowiz's own executable
	CacheDir string // downloads, shared between clusters
	// FreeSpace is the function of that name, but for a simulated disk.
	FreeSpace func(path string) (device string, free int64, err error)
	Redactor  *secret.Redactor
	Pace      Pace
	VMs       *proxmox.Cache // what this run has read about other VMs; nil shares nothing
}

// Pace holds the times that depend on how fast the world moves.
type Pace struct {
	Poll       time.Duration // between looks at something that takes seconds
	Watch      time.Duration // between looks at the install
	Check      time.Duration // the limit of each check
	Probe      time.Duration // how long an address has to answer
	Silence    time.Duration // from power-on until a silent node is suspect
	Validation time.Duration // how long a validation may fail before it is reported
	Settle     time.Duration // how long the operators must stay at rest to count as settled
	Stall      time.Duration // if set, stands in for install.stallTimeout
}

// RealPace is the pace of real machines.
func RealPace() Pace {
	return Pace{
		Poll: time.Second, Watch: 5 * time.Second, Check: 15 * time.Second, Probe: 700 * time.Millisecond,
		Silence: 5 * time.Minute, Validation: 2 * time.Minute, Settle: 90 * time.Second,
	}
}

// Install is one cluster's answers and state, in a world. Its methods are the
// steps and the checks.
type Install struct {
	World
	Answers *answers.Answers
	State   *state.Cluster
	// Yes is the user's consent to change what is not ours: see VerdictAsk.
	Yes bool
	// SkipChecks names the checks that the user waived with --skip-check.
	SkipChecks []string

	pve      lazy[*proxmox.Client]
	resolved lazy[openshift.Release]
	glibc    lazy[openshift.Glibc]
	session  session
	contact  kube.Contact
}

// lazy is a result that is worked out by whoever first needs it, and then shared.
type lazy[T any] struct {
	mu    sync.Mutex
	value *T
}

// get returns the result. A failure is not kept: the next caller tries again.
func (l *lazy[T]) get(work func() (T, error)) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.value != nil {
		return *l.value, nil
	}
	value, err := work()
	if err == nil {
		l.value = &value
	}
	return value, err
}

// Begin gives a new install its identity. It comes before any step, since
// whatever a step makes carries that identity.
func (in *Install) Begin() error {
	return in.State.Update(func(f *state.Facts) {
		if f.InstallID == "" {
			f.InstallID = uuid.NewString()
		}
		f.Domain, f.Destroyed, f.Destroying = in.Answers.Cluster.Domain(), time.Time{}, false
		if !f.Sealed() && in.Answers.Node.Address.IsValid() { // a seal has the address too
			f.Address = in.Answers.Node.Address.String()
		}
		if in.Answers.UsesProxmox() && in.Answers.VM.Existing == "" {
			random := uuid.New()
			f.MAC = cmp.Or(in.Answers.Node.MAC, f.MAC, fmt.Sprintf("52:54:00:%02x:%02x:%02x", random[0], random[1], random[2]))
		}
	})
}

// Proxmox returns the client for the answers' server.
func (in *Install) Proxmox() *proxmox.Client {
	client, _ := in.pve.get(func() (*proxmox.Client, error) {
		p := in.Answers.Proxmox
		return proxmox.New(in.Net, proxmox.Login{URL: p.URL, TokenID: p.TokenID, Secret: p.TokenSecret, Trust: in.trust(p.Endpoint)}, in.Pace.Poll).Share(in.VMs), nil
	})
	return client
}

// newBuildID returns an ID that sorts by time, and is unique across machines.
func newBuildID() string {
	suffix := make([]byte, 3)
	_, _ = rand.Read(suffix)
	return time.Now().UTC().Format("20060102-150405") + "-" + hex.EncodeToString(suffix)
}

// address returns where the node listens. For an existing host it is unset
// until the host has been asked.
func (in *Install) address() netip.Addr {
	if in.Answers.Node.Address.IsValid() {
		return in.Answers.Node.Address.Addr()
	}
	addr, _ := netip.ParseAddr(in.State.Facts().Kubeadm.Address)
	return addr
}

// stallTimeout is how long a wait may go without progress.
func (in *Install) stallTimeout() time.Duration {
	if in.Pace.Stall > 0 {
		return in.Pace.Stall
	}
	return in.Answers.Install.StallTimeout
}

// trust returns how to verify an endpoint, with the key remembered for it.
func (in *Install) trust(e answers.Endpoint) wire.Trust {
	return wire.Trust{
		CA: e.CA, Fingerprint: e.Fingerprint, Key: in.State.Facts().Keys[e.Fingerprint],
		Remember: func(key string) {
			// If this is lost, a renewed certificate is merely confirmed again.
			_ = in.State.Update(func(f *state.Facts) {
				if f.Keys == nil {
					f.Keys = map[string]string{}
				}
				f.Keys[e.Fingerprint] = key
			})
		},
	}
}
