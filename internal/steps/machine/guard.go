package machine

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// errOtherBuild means that the VM is ours, and would boot something else than this state's cluster.
var errOtherBuild = errors.New("the credentials here do not open it")

// FindWithBuild reads the VM if it is still ours and holds this build. Otherwise the
// error is a refusal with a hint, and is proxmox.ErrNoVM if the VM is gone,
// proxmox.ErrNodeDown if its node is, and errOtherBuild if it has another disk.
func (m *VM) FindWithBuild(ctx context.Context) (proxmox.VM, error) {
	return m.RequireBuild(m.Find(ctx))
}

// RequireBuild takes the results of Find or FindAfterTasks, and turns them into a refusal unless the
// VM would boot the sealed build's disk.
func (m *VM) RequireBuild(vm proxmox.VM, err error) (proxmox.VM, error) {
	switch {
	case errors.Is(err, proxmox.ErrNoVM):
		return vm, engine.Refused("%s is gone (%w)", m, err).
			WithHint("restore the VM in Proxmox, or %s", m.node.ReinstallHint())
	case err != nil || !m.node.Phase().Sealed():
		return vm, err
	}
	// What is pending counts too: the next start applies it.
	for _, c := range []proxmox.Config{vm.Config, vm.Next()} {
		switch disk := m.disks.bootDisk(c); {
		case disk.Serial == m.disks.serial(systemDisk):
		case m.disks.isOurs(disk):
			return vm, engine.Refused("%s has been rebuilt since this state was saved, so %w", vm, errOtherBuild).
				WithHint("bring the newest state back with `%s`; if that rebuild never got as far as its backup, `snowiz rebuild %s` installs anew", m.cluster.RestoreCommand(), m.cluster.State.Name)
		default:
			return vm, m.lostDisk(vm)
		}
	}
	return vm, nil
}

func (m *VM) lostDisk(vm proxmox.VM) error {
	return engine.Refused("%s no longer boots from the cluster's disk, so %w", vm, errOtherBuild).
		WithHint("if that was not meant, attach that disk again in Proxmox with serial=%s, first in the boot order; otherwise run `snowiz destroy %s`, which harms no other disk", m.disks.sealedSerial(), m.cluster.State.Name)
}

// findSwitchable is FindWithBuild for stop and start. If the VM has to be switched, it
// also returns every reason why Proxmox would refuse that.
func (m *VM) findSwitchable(ctx context.Context, on bool) (proxmox.VM, error) {
	vm, err := m.FindWithBuild(ctx)
	if err != nil || vm.Running == on {
		return vm, err
	}
	if on && vm.Config["lock"] == "suspended" {
		delete(vm.Config, "lock") // a start resumes it
	}
	return vm, joinRefusals(m.blockers(ctx, vm, vmNeed(vm, "VM.PowerMgmt")))
}

func vmNeed(vm proxmox.VM, privileges ...string) proxmox.Need {
	return proxmox.Need{Path: "/vms/" + strconv.Itoa(vm.ID), Privileges: privileges}
}

// blockers returns each reason why Proxmox would refuse a change to the VM that has these needs.
func (m *VM) blockers(ctx context.Context, vm proxmox.VM, needs ...proxmox.Need) []error {
	var reasons []error
	if lock := vm.Config["lock"]; lock != "" {
		reasons = append(reasons, engine.Refused("%s is locked (%s)", vm, lock).
			WithHint("wait for that task to end; if none runs, run this as root on %s: qm unlock %d", vm.Node, vm.ID))
	}
	if vm.HA == proxmox.HAError {
		reasons = append(reasons, engine.Refused("%s is in the HA state error, in which it can be neither started nor stopped", vm).
			WithHint("fix the cause, then run this as root on Proxmox: ha-manager set vm:%d --state disabled", vm.ID))
	}
	// A token that may not read this learns of it from the change itself.
	if cluster, _ := m.cluster.Proxmox().Cluster(ctx); cluster.NoQuorum {
		reasons = append(reasons, engine.Refused("the Proxmox cluster has no quorum").WithHint("bring more of its nodes online"))
	}
	lacks, err := m.cluster.Proxmox().Lacks(ctx, needs...)
	if err != nil {
		return append(reasons, err)
	}
	for _, need := range lacks {
		reasons = append(reasons, engine.Refused("the token %s lacks %s", m.node.Proxmox.TokenID, need).
			WithHint("add that to the role that the token and its user have there, under Datacenter > Permissions"))
	}
	return reasons
}

func refuseProtected(vm proxmox.VM) error {
	if vm.Config["protection"] != "1" {
		return nil
	}
	return engine.Refused("%s is protected", vm).WithHint("turn off Protection under its Options in Proxmox, if you do mean to delete its disks")
}

// wipeRisk returns a refusal if the installer would erase a disk that is not ours. The disk in the
// slot named by replaced does not count, since it is about to be detached.
func (m *VM) wipeRisk(vm proxmox.VM, replaced string) error {
	next := vm.Next()
	others := next.PassedThrough()
	for _, disk := range next.Disks() {
		if !m.disks.isOurs(disk) && disk.Key != replaced && !slices.Contains(others, disk.Key) {
			others = append(others, disk.Key)
		}
	}
	if len(others) == 0 || !m.boot.WipesAllDisks || m.node.Phase().Installed() {
		return nil
	}
	return engine.Refused("%s has disks or devices that snowiz did not add (%s), and the installer wipes every disk that it sees", vm, cluster.ShortList(others)).
		WithHint("detach them in Proxmox until the install is done")
}

// joinRefusals makes one refusal of several. Any other error is returned in its place.
func joinRefusals(reasons []error) error {
	reasons = slices.DeleteFunc(reasons, func(err error) bool { return err == nil })
	var texts, hints []string
	for _, err := range reasons {
		if len(reasons) == 1 || !cluster.IsRefusal(err) {
			return err
		}
		texts, hints = append(texts, err.Error()), append(hints, engine.HintOf(err))
	}
	if texts == nil {
		return nil
	}
	return engine.Refused("%s", strings.Join(texts, "; ")).WithHint("%s", strings.Join(hints, "; "))
}

// refuseBuild returns why this build must not be put on the VM, or booted in it for the first time, or
// nil.
func (m *VM) refuseBuild(vm proxmox.VM) error {
	facts, existing := m.node.Facts(), m.node.VM.Existing
	switch {
	case m.node.Phase().Sealed() && vm.Running:
		return nil
	case m.node.Phase().Sealed():
		return m.wipeRisk(vm, "")
	}
	named := slices.Contains([]string{strconv.Itoa(vm.ID), strconv.Itoa(facts.VM.ID), vm.Config["name"], m.cluster.State.View().Replacing.Answers["vm.existing"]}, existing)
	if facts.VM.Existing != (existing != "") || facts.VM.Existing && !named {
		return engine.Refused("vm.existing has changed, and this cluster already has %s", vm).WithHint("put it back, or run `snowiz destroy %s` first", m.cluster.State.Name)
	}
	if vm.Node != m.node.Proxmox.Node {
		return engine.Refused("VM %d is on %s, not on %s", vm.ID, vm.Node, m.node.Proxmox.Node).WithHint("set proxmox.node: %s, or migrate it", vm.Node)
	}
	slot := m.disks.systemSlot(vm.Config)
	// The user agreed to the detaching of one disk, once. A state of format 1 does not say whether that is still to come.
	agreed := (facts.VM.Claimed || facts.VM.Server.URL == "" && !m.node.Phase().Rebuilding()) && facts.VM.Existing &&
		vm.Next().Drive(slot).Volume == proxmox.Config(facts.VM.Original).Drive(slot).Volume
	for _, disk := range []proxmox.Drive{m.disks.bootDisk(vm.Config), vm.Next().Drive(slot)} {
		if disk.Volume != "" && !m.disks.isOurs(disk) && !agreed {
			return m.lostDisk(vm)
		}
	}
	if vm.Running && !m.disks.hasFreshDisk(vm.Config) && (agreed || !m.node.Phase().Rebuilding()) {
		return engine.Refused("%s is running, and snowiz did not start it", vm).WithHint("stop it in Proxmox, and run again")
	}
	return m.wipeRisk(vm, slot)
}

// errHiddenVM is the refusal for a cluster that answers although the token sees no VM of it.
func (m *VM) errHiddenVM() error {
	return engine.Refused("the token sees no VM of this cluster, but a cluster still answers at %s", m.node.Address).
		WithHint("if the VM was moved or restored, give the token its rights on it; otherwise switch off the machine that has that address")
}
