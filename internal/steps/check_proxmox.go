package steps

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// survey shares what one round of checks reads from Proxmox.
type survey struct {
	*Install
	login    sync.Once
	server   proxmox.Server
	offset   time.Duration // of the server's clock
	loginErr error

	host     cluster.Lazy[proxmox.Hardware]
	storages cluster.Lazy[[]proxmox.Storage]
	existing cluster.Lazy[proxmox.VM]
}

const (
	checkLogin     = "proxmox"
	checkVMAddress = "vm-address"
)

var loginKeys = []string{"proxmox.url", "proxmox.tokenID", "proxmox.tokenSecret"}

func (in *Install) proxmoxChecks() []engine.Check {
	if !in.Answers.UsesProxmox() {
		return nil
	}
	s, facts := &survey{Install: in}, in.State.Facts()
	check := func(name string, wanted bool, steps []string, run func(context.Context) engine.Outcome, keys ...string) engine.Check {
		return engine.Check{Name: name, Steps: steps, Keys: slices.Concat(loginKeys, keys), NotNeeded: !wanted, Run: func(ctx context.Context) engine.Outcome {
			// One refused login is enough: many may get the workstation banned.
			if err := s.logIn(ctx); err != nil && name != checkLogin {
				return engine.VerdictNotChecked.Say("it needs the Proxmox login and node")
			}
			return run(ctx)
		}}
	}
	binding := func(c engine.Check) engine.Check {
		c.Unskippable = true
		return c
	}
	early, own, made := !facts.Sealed(), in.Answers.VM.Existing == "", facts.VM.ID != 0
	canLogIn := early || !in.Answers.Proxmox.TokenSecret.IsZero()
	elsewhere, newAddress := in.otherProxmox() != nil, facts.Replacing.Answers["node.address"] != in.Answers.Node.Address.String()
	vm, all := []string{VM}, []string{VM, Upload, CloudImage, Attach, Boot}
	return []engine.Check{
		binding(check(checkLogin, canLogIn, all, s.checkLogin)),
		check("clock", early, []string{VM, Boot}, s.checkClock),
		binding(check("lost-state", early && own && !made, all, s.checkTwin, "cluster.name", "cluster.baseDomain")),
		binding(check("own-vm", canLogIn && made && !elsewhere, all, s.checkOwnVM)),
		binding(check(checkSameProxmox, canLogIn && elsewhere, all, s.checkOwnVM)),
		check(checkVMAddress, early && own && newAddress, vm, s.checkVMAddress, "node.address", "proxmox.bridge", "proxmox.vlan"),
		binding(check("existing-vm", early && !own && !facts.VM.Existing, vm, s.checkExisting, "vm.existing", "proxmox.node")),
		check("rights", in.unapplied("net0"), all, s.checkRights, "proxmox.storage", "proxmox.isoStorage", "proxmox.bridge", "proxmox.vlan", "proxmox.pool"),
		check("capacity", in.unapplied("cores", "memory") && own, vm, s.checkCapacity, "proxmox.node", "vm.cores", "vm.memory"),
		check("storage", early, vm, s.checkStorage, "proxmox.storage", "vm.disk"),
		check("iso-storage", early, []string{Upload, CloudImage}, s.checkISOStorage, "proxmox.isoStorage"),
		check("bridge", in.unapplied("net0") && own, vm, s.checkBridge, "proxmox.bridge", "proxmox.vlan"),
		check("mac", in.unapplied("net0") && own && in.Answers.Node.MAC != "", vm, s.checkMAC, "node.mac"),
		check("cpu", in.unapplied("cpu") && in.Answers.IsOpenShift(), vm, s.checkCPU, "proxmox.node", "vm.cpu", "vm.existing", "cluster.version"),
		check("secure-boot", early && !own, vm, s.checkSecureBoot, "vm.existing", "cluster.distribution"),
	}
}

func (s *survey) logIn(ctx context.Context) error {
	s.login.Do(func() {
		s.server, s.loginErr = s.Proxmox().Server(ctx)
		s.offset = time.Until(s.server.Clock)
		// A VM that is sealed is found on whichever node it has moved to.
		if s.loginErr == nil && !s.State.Facts().Sealed() {
			s.loginErr = s.requireNode(ctx)
		}
	})
	return s.loginErr
}

func (s *survey) requireNode(ctx context.Context) error {
	nodes, err := s.Proxmox().Nodes(ctx)
	wanted := s.Answers.Proxmox.Node
	var online []string
	for _, n := range nodes {
		if n.Online() {
			online = append(online, n.Name)
		}
	}
	if err == nil && slices.ContainsFunc(nodes, func(n proxmox.Node) bool { return n.Name == wanted && !n.Online() }) {
		return engine.Refused("the node %s is offline", wanted).WithHint("start it, or set proxmox.node to one of: %s", strings.Join(online, ", "))
	}
	if err == nil && wanted != "" && !slices.Contains(online, wanted) {
		return engine.Refused("no node named %q is online", wanted).WithHint("set proxmox.node to one of: %s", strings.Join(online, ", "))
	}
	return err
}

func (s *survey) hardware(ctx context.Context) (proxmox.Hardware, error) {
	return s.host.Get(func() (proxmox.Hardware, error) { return s.Proxmox().Hardware(ctx, s.Answers.Proxmox.Node) })
}

func (s *survey) existingVM(ctx context.Context) (proxmox.VM, error) {
	return s.existing.Get(func() (proxmox.VM, error) { return s.findExisting(ctx) })
}

func (s *survey) checkLogin(context.Context) engine.Outcome {
	if s.loginErr != nil {
		o := engine.VerdictStop.Because(s.loginErr)
		if o.Hint == "" {
			o.Hint = "check proxmox.url, and that this workstation reaches it"
		}
		return o
	}
	return engine.VerdictPass.Say("logged in to Proxmox VE %s", s.server.Version)
}

// checkClock matters because a guest starts with its host's time.
func (s *survey) checkClock(context.Context) engine.Outcome {
	verdict := engine.VerdictStop
	switch off := s.offset.Abs(); {
	case s.server.Clock.IsZero():
		return engine.VerdictNotChecked.Say("Proxmox did not tell its time")
	case off < time.Minute:
		return engine.VerdictPass.Say("Proxmox and this workstation agree on the time")
	case off < 10*time.Minute:
		verdict = engine.VerdictWarn
	}
	return verdict.Say("the Proxmox clock says %s and this workstation's %s, %s apart; the cluster's certificates would not be valid yet, or no longer",
		s.server.Clock.UTC().Format(time.DateTime+" MST"), s.server.Clock.Add(-s.offset).UTC().Format(time.DateTime+" MST"), s.offset.Abs().Round(time.Minute)).
		WithHint("set the clock that is wrong; on Proxmox, see `chronyc tracking`")
}

func (s *survey) checkTwin(ctx context.Context) engine.Outcome {
	if err := s.refuseTwin(ctx); err != nil {
		return judge(err)
	}
	return engine.VerdictPass.Say("no VM runs %s yet", s.Answers.Cluster.Domain())
}

// checkVMAddress finds a cluster of another state folder, which may be switched off.
func (s *survey) checkVMAddress(ctx context.Context) engine.Outcome {
	if s.neighbourAtAddress() != "" {
		return engine.VerdictNotChecked.Say("another cluster of this state folder has the address")
	}
	if _, err := s.findRival(ctx, s.hasOurAddress()); err != nil {
		return judge(err)
	}
	return engine.VerdictPass.Say("no other cluster's VM has %s", s.address())
}

// neighbourAtAddress returns the name of another cluster in the state folder that has this one's address, or "".
func (in *Install) neighbourAtAddress() string {
	for name, other := range in.State.OtherClusters() {
		for _, address := range []string{other.Seal.Answers["node.address"], other.Replacing.Answers["node.address"], other.Address} {
			if taken, _ := netip.ParsePrefix(address); taken.IsValid() && taken.Addr() == in.address() && other.Started() && other.Destroyed.IsZero() {
				return name
			}
		}
	}
	return ""
}

// checkOwnVM finds the vm step's conflict before the steps beside it have changed anything.
func (s *survey) checkOwnVM(ctx context.Context) engine.Outcome {
	switch found, err := s.observeVM(ctx); {
	case err != nil:
		return judge(err)
	case found.Status == engine.StatusConflict:
		return engine.VerdictStop.Say("%s", found.Why).WithHint("%s", found.Hint)
	}
	return engine.VerdictPass.Say("nothing about the cluster's VM is in the way")
}

func (s *survey) checkExisting(ctx context.Context) engine.Outcome {
	vm, err := s.existingVM(ctx)
	if err == nil {
		err = s.unfit(vm)
	}
	if err != nil {
		return judge(err)
	}
	return engine.VerdictAsk.Say("%s", takeover(vm))
}

// checkMAC matters after an import, which brings the MAC of the VM that is being replaced.
func (s *survey) checkMAC(ctx context.Context) engine.Outcome {
	mac, marker := s.Answers.Node.MAC, s.marker()
	search, err := s.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return vm.Config.HasMAC(mac) && vm.Config.UUID() != marker })
	if err != nil {
		return judge(err)
	}
	const fix = "leave node.mac out to have a new one drawn, or change that VM's"
	var f faults
	for _, found := range search.Found {
		switch vm, err := s.Proxmox().Status(ctx, found); {
		case err != nil:
			return judge(err)
		case vm.Running:
			f.Add(engine.VerdictStop, fix, "%s (%s) runs with the MAC %s", vm, vm.Config["name"], mac)
		default:
			f.Add(engine.VerdictWarn, fix, "%s (%s) has the MAC %s too, so the two must never run at once", vm, vm.Config["name"], mac)
		}
	}
	return f.OrPass("no other VM has that MAC")
}

func (s *survey) checkBridge(ctx context.Context) engine.Outcome {
	p := s.Answers.Proxmox
	bridges, err := s.Proxmox().Bridges(ctx, p.Node)
	if err == nil && len(bridges) == 0 {
		err = errors.New("the token sees no bridge")
	}
	if err != nil {
		return judge(err)
	}
	var names []string
	for _, b := range bridges {
		if names = append(names, b.Name); b.Name != p.Bridge {
			continue
		}
		if err := b.Carries(p.VLAN); err != nil {
			return engine.VerdictStop.Say("%s", err).WithHint("correct proxmox.vlan or proxmox.bridge, or allow that VLAN under the node's Network page")
		}
		return engine.VerdictPass.Say("%s is there", b.Name)
	}
	return engine.VerdictStop.Say("the token sees no bridge %q on %s", p.Bridge, p.Node).WithHint("set proxmox.bridge to one of: %s", strings.Join(names, ", "))
}
