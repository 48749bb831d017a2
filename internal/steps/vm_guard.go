package steps

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
)

// errOtherBuild means that the VM is ours, and would boot something else than this state's cluster.
var errOtherBuild = errors.New("the credentials here do not open it")

// clusterVM reads the VM if it is still ours and holds this build. Otherwise the
// error is a refusal with a hint, and is proxmox.ErrNoVM if the VM is gone,
// proxmox.ErrNodeDown if its node is, and errOtherBuild if it has another disk.
func (in *Install) clusterVM(ctx context.Context) (proxmox.VM, error) {
	return in.holdingBuild(in.ourVM(ctx))
}

func (in *Install) holdingBuild(vm proxmox.VM, err error) (proxmox.VM, error) {
	switch {
	case errors.Is(err, proxmox.ErrNoVM):
		return vm, engine.Refused("the cluster's VM is gone (%w)", err).
			WithHint("restore the VM in Proxmox, or install again with `snowiz rebuild %s`", in.State.Name)
	case err != nil || !in.State.Facts().Sealed():
		return vm, err
	}
	// What is pending counts too: the next start applies it.
	for _, c := range []proxmox.Config{vm.Config, vm.Next()} {
		switch disk := in.bootDisk(c); {
		case disk.Serial == in.diskSerial(systemDisk):
		case in.isOurs(disk):
			return vm, engine.Refused("%s has been rebuilt since this state was saved, so %w", vm, errOtherBuild).
				WithHint("bring the newest state back with `%s`; if that rebuild never got as far as its backup, `snowiz rebuild %s` installs anew", in.restoreCommand(), in.State.Name)
		default:
			return vm, in.lostDisk(vm)
		}
	}
	return vm, nil
}

func (in *Install) lostDisk(vm proxmox.VM) error {
	return engine.Refused("%s no longer boots from the cluster's disk, so %w", vm, errOtherBuild).
		WithHint("if that was not meant, attach that disk again in Proxmox with serial=%s, first in the boot order; otherwise run `snowiz destroy %s`, which harms no other disk", in.bootedSerial(), in.State.Name)
}

// bootDisk returns the disk that the VM boots from, as far as its settings tell.
func (in *Install) bootDisk(c proxmox.Config) proxmox.Drive {
	disks := c.Disks()
	for _, key := range c.BootOrder() {
		if i := slices.IndexFunc(disks, func(d proxmox.Drive) bool { return d.Key == key }); i >= 0 {
			return disks[i]
		}
	}
	return c.Drive(in.diskSlot(c))
}

// switchableVM is clusterVM for stop and start. If the VM has to be switched, it
// also returns every reason why Proxmox would refuse that.
func (in *Install) switchableVM(ctx context.Context, on bool) (proxmox.VM, error) {
	vm, err := in.clusterVM(ctx)
	if err != nil || vm.Running == on {
		return vm, err
	}
	if on && vm.Config["lock"] == "suspended" {
		delete(vm.Config, "lock") // a start resumes it
	}
	return vm, together(in.blockers(ctx, vm, vmNeed(vm, "VM.PowerMgmt")))
}

func vmNeed(vm proxmox.VM, privileges ...string) proxmox.Need {
	return proxmox.Need{Path: "/vms/" + strconv.Itoa(vm.ID), Privileges: privileges}
}

// blockers returns each reason why Proxmox would refuse a change to the VM that has these needs.
func (in *Install) blockers(ctx context.Context, vm proxmox.VM, needs ...proxmox.Need) []error {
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
	if cluster, _ := in.Proxmox().Cluster(ctx); cluster.NoQuorum {
		reasons = append(reasons, engine.Refused("the Proxmox cluster has no quorum").WithHint("bring more of its nodes online"))
	}
	lacks, err := in.Proxmox().Lacks(ctx, needs...)
	if err != nil {
		return append(reasons, err)
	}
	for _, need := range lacks {
		reasons = append(reasons, engine.Refused("the token %s lacks %s", in.Answers.Proxmox.TokenID, need).
			WithHint("add that to the role that the token and its user have there, under Datacenter > Permissions"))
	}
	return reasons
}

func protection(vm proxmox.VM) error {
	if vm.Config["protection"] != "1" {
		return nil
	}
	return engine.Refused("%s is protected", vm).WithHint("turn off Protection under its Options in Proxmox, if you do mean to delete its disks")
}

// wipeRisk refuses to let OpenShift's installer meet a disk that is not ours. The
// one in the slot given is about to be detached.
func (in *Install) wipeRisk(vm proxmox.VM, replaced string) error {
	next := vm.Next()
	others := next.PassedThrough()
	for _, disk := range next.Disks() {
		if !in.isOurs(disk) && disk.Key != replaced && !slices.Contains(others, disk.Key) {
			others = append(others, disk.Key)
		}
	}
	if len(others) == 0 || !in.Answers.IsOpenShift() || !in.State.Facts().Completed.IsZero() {
		return nil
	}
	return engine.Refused("%s has disks or devices that snowiz did not add (%s), and the installer wipes every disk that it sees", vm, some(others)).
		WithHint("detach them in Proxmox until the install is done")
}

// together makes one refusal of several. Any other error is returned in its place.
func together(reasons []error) error {
	reasons = slices.DeleteFunc(reasons, func(err error) bool { return err == nil })
	var texts, hints []string
	for _, err := range reasons {
		if len(reasons) == 1 || !isRefusal(err) {
			return err
		}
		texts, hints = append(texts, err.Error()), append(hints, engine.HintOf(err))
	}
	if texts == nil {
		return nil
	}
	return engine.Refused("%s", strings.Join(texts, "; ")).WithHint("%s", strings.Join(hints, "; "))
}
