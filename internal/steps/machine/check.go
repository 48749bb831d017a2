package machine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// checker runs the Proxmox checks, which share what they read.
type checker struct {
	*VM
	*login

	host     cluster.Lazy[proxmox.Hardware]
	existing cluster.Lazy[proxmox.VM]
}

// login is the one attempt that the checks of all nodes share.
type login struct {
	once     sync.Once
	server   proxmox.Server
	offset   time.Duration // of the server's clock
	loginErr error
	nodes    cluster.Lazy[[]proxmox.Node]
}

const (
	checkLogin     = "proxmox"
	checkVMAddress = "vm-address"
)

var loginKeys = []string{"proxmox.url", "proxmox.tokenID", "proxmox.tokenSecret"}

// Checks returns the checks of Proxmox and of each VM, to be merged by their names. An existing host has none.
func Checks(g *Group, extras func(*VM) Extras) (checks []engine.Check) {
	shared := &login{}
	for _, m := range g.Wanted() {
		checks = append(checks, m.node.Checks(vmChecks(&checker{VM: m, login: shared}, extras(m))...)...)
	}
	if planes := g.Where(func(n cluster.Node) bool { return !n.IsWorker() }); len(planes) > 1 {
		checks = append(checks, spreadCheck(planes))
	}
	return checks
}

func vmChecks(ch *checker, extras Extras) []engine.Check {
	m, facts := ch.VM, ch.node.Facts()
	check := func(name string, wanted bool, steps []string, run func(context.Context) engine.Outcome, keys ...string) engine.Check {
		return engine.Check{Name: name, Steps: steps, Keys: slices.Concat(loginKeys, keys), NotNeeded: !wanted, Run: func(ctx context.Context) engine.Outcome {
			// One refused login is enough: many may get the workstation banned.
			if err := ch.logIn(ctx); err != nil && name != checkLogin {
				return engine.VerdictNotChecked.Say("it needs the Proxmox login and node")
			}
			return run(ctx)
		}}
	}
	unskippable := func(c engine.Check) engine.Check {
		c.Unskippable = true
		return c
	}
	unsealed, own, made := !m.node.Phase().Sealed(), m.node.VM.Existing == "", facts.VM.ID != 0
	canLogIn := unsealed || !m.node.Proxmox.TokenSecret.IsZero()
	elsewhere, newAddress := m.RefuseOtherServer() != nil, !m.cluster.HeldByOldBuild(m.node.Address)
	vm, all := []string{stepid.VM}, []string{stepid.VM, stepid.Upload, stepid.CloudImage, stepid.Attach, stepid.Boot}
	list := []engine.Check{
		unskippable(check(checkLogin, canLogIn, all, ch.checkLogin)),
		check("clock", unsealed, []string{stepid.VM, stepid.Boot}, ch.checkClock),
		unskippable(check("lost-state", unsealed && own && !made && m.node.First, all, ch.checkLostState, "cluster.name", "cluster.baseDomain")),
		unskippable(check("own-vm", canLogIn && made && !elsewhere, all, ch.checkOwnVM)),
		unskippable(check(checkSameProxmox, canLogIn && elsewhere, all, ch.checkOwnVM)),
		check(checkVMAddress, unsealed && own && newAddress, vm, ch.checkVMAddress, "node.address", "proxmox.bridge", "proxmox.vlan"),
		unskippable(check("existing-vm", unsealed && !own && !facts.VM.Existing, vm, ch.checkExisting, "vm.existing", "proxmox.node")),
		check("rights", m.spec.unapplied("net0"), all, ch.checkRights, "proxmox.storage", "proxmox.isoStorage", "proxmox.bridge", "proxmox.vlan", "proxmox.pool"),
		check("capacity", m.spec.unapplied("cores", "memory") && own, vm, ch.checkCapacity, "proxmox.node", "vm.cores", "vm.memory"),
		check("storage", unsealed, vm, ch.checkStorage, "proxmox.storage", "vm.disk"),
		check("disk-growth", canLogIn && m.node.Phase().Installed() && !elsewhere, vm, ch.checkGrowth, "vm.disk"),
		check("iso-storage", unsealed, []string{stepid.Upload, stepid.CloudImage}, ch.checkISOStorage, "proxmox.isoStorage"),
		check("bridge", m.spec.unapplied("net0") && own, vm, ch.checkBridge, "proxmox.bridge", "proxmox.vlan"),
		check("mac", m.spec.unapplied("net0") && own && m.node.Network.MAC != "", vm, ch.checkMAC, "node.mac"),
		check("cpu", m.spec.unapplied("cpu") && m.boot.CPULevel > 0, vm, ch.checkCPU, "proxmox.node", "vm.cpu", "vm.existing", "cluster.version"),
		check("secure-boot", unsealed && !own, vm, ch.checkSecureBoot, "vm.existing", "cluster.distribution"),
	}
	if m.cluster.Answers.Storage.Wanted() {
		list = append(list, check("data-disk", extras.Disk != nil && canLogIn, []string{stepid.StorageDisk}, func(ctx context.Context) engine.Outcome {
			return ch.checkDataDisk(ctx, *extras.Disk)
		}, "storage.size", "storage.proxmoxStorage"))
	}
	if extras.NestingStep != "" {
		list = append(list, check("nesting", canLogIn, []string{extras.NestingStep}, ch.checkNesting, "operators"))
	}
	return list
}

func (ch *checker) logIn(ctx context.Context) error {
	ch.once.Do(func() {
		ch.server, ch.loginErr = ch.cluster.Proxmox().Server(ctx)
		ch.offset = time.Until(ch.server.Clock)
	})
	// A VM that is sealed is found on whichever node it has moved to.
	if ch.loginErr != nil || ch.node.Phase().Sealed() {
		return ch.loginErr
	}
	return ch.requireNode(ctx)
}

func (ch *checker) requireNode(ctx context.Context) error {
	nodes, err := ch.nodes.Get(func() ([]proxmox.Node, error) { return ch.cluster.Proxmox().Nodes(ctx) })
	wanted := ch.node.Proxmox.Node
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

func (ch *checker) hardware(ctx context.Context) (proxmox.Hardware, error) {
	return ch.host.Get(func() (proxmox.Hardware, error) { return ch.cluster.Proxmox().Hardware(ctx, ch.node.Proxmox.Node) })
}

func (ch *checker) existingVM(ctx context.Context) (proxmox.VM, error) {
	return ch.existing.Get(func() (proxmox.VM, error) { return ch.FindExisting(ctx) })
}

func (ch *checker) checkLogin(ctx context.Context) engine.Outcome {
	if err := ch.logIn(ctx); err != nil {
		o := engine.VerdictStop.Because(err)
		if o.Hint == "" {
			o.Hint = "check proxmox.url, and that this workstation reaches it"
		}
		return o
	}
	return engine.VerdictPass.Say("logged in to Proxmox VE %s", ch.server.Version)
}

// checkClock compares the clocks of Proxmox and the workstation, because a guest starts with its
// host's time.
func (ch *checker) checkClock(context.Context) engine.Outcome {
	verdict := engine.VerdictStop
	switch off := ch.offset.Abs(); {
	case ch.server.Clock.IsZero():
		return engine.VerdictNotChecked.Say("Proxmox did not tell its time")
	case off < time.Minute:
		return engine.VerdictPass.Say("Proxmox and this workstation agree on the time")
	case off < 10*time.Minute:
		verdict = engine.VerdictWarn
	}
	return verdict.Say("the Proxmox clock says %s and this workstation's %s, %s apart; the cluster's certificates would not be valid yet, or no longer",
		ch.server.Clock.UTC().Format(time.DateTime+" MST"), ch.server.Clock.Add(-ch.offset).UTC().Format(time.DateTime+" MST"), ch.offset.Abs().Round(time.Minute)).
		WithHint("set the clock that is wrong; on Proxmox, see `chronyc tracking`")
}

func (ch *checker) checkLostState(ctx context.Context) engine.Outcome {
	if err := ch.others.refuseDuplicate(ctx); err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictPass.Say("no VM runs %s yet", ch.cluster.Answers.Cluster.Domain())
}

// checkOwnVM finds the vm step's conflict before the steps that run in parallel with it have changed
// anything.
func (ch *checker) checkOwnVM(ctx context.Context) engine.Outcome {
	switch found, err := (provisioner{ch.VM}).observe(ctx); {
	case err != nil:
		return cluster.OutcomeOf(err)
	case found.Status == engine.StatusConflict:
		return engine.VerdictStop.Say("%s", found.Why).WithHint("%s", found.Hint)
	}
	return engine.VerdictPass.Say("nothing in Proxmox blocks the cluster's VM")
}

func (ch *checker) checkExisting(ctx context.Context) engine.Outcome {
	vm, err := ch.existingVM(ctx)
	if err == nil {
		err = refuseExisting(ch.VM, vm)
	}
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictAsk.Say("%s", describeTakeover(vm))
}

// checkMAC looks for another VM with node.mac. Imported answers often have the MAC of the VM that they
// replace.
func (ch *checker) checkMAC(ctx context.Context) engine.Outcome {
	mac, marker := ch.node.Network.MAC, ch.marker()
	search, err := ch.cluster.Proxmox().Find(ctx, func(vm proxmox.VM) bool { return vm.Config.HasMAC(mac) && vm.Config.UUID() != marker })
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	const fix = "leave node.mac out to have a new one generated, or change that VM's"
	var f cluster.Faults
	for _, found := range search.Found {
		switch vm, err := ch.cluster.Proxmox().Status(ctx, found); {
		case err != nil:
			return cluster.OutcomeOf(err)
		case vm.Running:
			f.Add(engine.VerdictStop, fix, "%s (%s) runs with the MAC %s", vm, vm.Config["name"], mac)
		default:
			f.Add(engine.VerdictWarn, fix, "%s (%s) has the MAC %s too, so the two must never run at once", vm, vm.Config["name"], mac)
		}
	}
	return f.OrPass("no other VM has that MAC")
}

func (ch *checker) checkBridge(ctx context.Context) engine.Outcome {
	p := ch.node.Proxmox
	bridges, err := ch.cluster.Proxmox().Bridges(ctx, p.Node)
	if err == nil && len(bridges) == 0 {
		err = errors.New("the token sees no bridge")
	}
	if err != nil {
		return cluster.OutcomeOf(err)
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
