package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

func (ch *checker) checkCapacity(ctx context.Context) engine.Outcome {
	host, err := ch.hardware(ctx)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	vm, node := ch.node.VM, ch.node.Proxmox.Node
	total := answers.Size(host.Memory.Total.Int())
	free := total - answers.Size(host.Memory.Used.Int())
	var f cluster.Faults
	if cores := int(host.CPU.Cores.Int()); vm.Cores > cores {
		f.Add(engine.VerdictStop, "lower vm.cores or choose another node", "%s has %d processors, and the VM needs %d cores", node, cores, vm.Cores)
	}
	all, starting := ch.demand(func(other cluster.Node) answers.Size {
		if other.Proxmox.Node != node || other.VM.Existing != "" {
			return 0
		}
		return other.VM.Memory
	}, func(other cluster.Node) bool { return !other.Phase().Built() })
	if all.size > total {
		f.Add(engine.VerdictStop, "lower vm.memory or choose another node", "%s has %s of memory, and %s", node, engine.Size(total), all.of("the VM needs", "VMs need"))
	} else if starting.size > free && !ch.node.Phase().Rebuilding() {
		f.Add(engine.VerdictWarn, "stop other guests or lower vm.memory; a ZFS cache counts as used, and gives way",
			"%s has %s of memory free, and %s", node, engine.Size(free), starting.of("the VM needs", "VMs need"))
	}
	return f.OrPass("%s has room for %d cores and %s", node, vm.Cores, engine.Size(all.size))
}

// sum is what some of the cluster's VMs need together.
type sum struct {
	size  answers.Size
	count int
}

func (s sum) of(one, several string) string {
	if s.count == 1 {
		return one + " " + engine.Size(s.size)
	}
	return fmt.Sprintf("the %d %s %s together", s.count, several, engine.Size(s.size))
}

// demand adds up the shares of the cluster's VMs in something: of all, and of this one with those that have yet to take theirs.
func (ch *checker) demand(share func(cluster.Node) answers.Size, pending func(cluster.Node) bool) (all, untaken sum) {
	for _, m := range ch.group.Wanted() {
		size := share(m.node)
		if size == 0 {
			continue
		}
		if all = (sum{all.size + size, all.count + 1}); m == ch.VM || pending(m.node) {
			untaken = sum{untaken.size + size, untaken.count + 1}
		}
	}
	return all, untaken
}

// sees reports whether another node's VM would find this same storage under its name.
func (ch *checker) sees(other cluster.Node, st proxmox.Storage) bool {
	return other.Proxmox.Node == ch.node.Proxmox.Node || st.Shared.Bool()
}

// systemDiskShare returns the room that a node's system disk has yet to take on a storage. Once a VM is made, its disk counts as used.
func (ch *checker) systemDiskShare(other cluster.Node, st proxmox.Storage) answers.Size {
	if other.Proxmox.Storage != st.Name || !ch.sees(other, st) || other.Facts().VM.ID != 0 && !other.Phase().Rebuilding() {
		return 0
	}
	return other.VM.Disk
}

// spreadCheck returns the check that the loss of one Proxmox node leaves etcd its majority.
func spreadCheck(planes []*VM) engine.Check {
	return engine.Check{
		Name: "spread", Steps: []string{stepid.VM}, Keys: []string{"proxmox.node", "nodes"}, NotNeeded: planes[0].cluster.Phase().Sealed(),
		Run: func(context.Context) engine.Outcome {
			count := map[string]int{}
			for _, m := range planes {
				count[m.node.Proxmox.Node]++
			}
			var f cluster.Faults
			for host, n := range count {
				if n > 1 {
					f.Add(engine.VerdictWarn, "that is fine for a lab; for a cluster that outlives a Proxmox node, put each control plane on another Proxmox node",
						"%d of the 3 control planes share the Proxmox node %s, so the cluster stops when that does", n, host)
				}
			}
			return f.OrPass("each control plane has a Proxmox node of its own")
		},
	}
}

// storage finds a storage that takes a kind of content, or says which do.
func (ch *checker) storage(ctx context.Context, key, name, content string) (proxmox.Storage, error) {
	node := ch.node.Proxmox.Node
	all, err := ch.storages.Get(func() ([]proxmox.Storage, error) { return ch.cluster.Proxmox().Storages(ctx, node) })
	if err == nil && len(all) == 0 {
		err = errors.New("the token sees no storage")
	}
	if err != nil {
		return proxmox.Storage{}, err
	}
	problem := engine.Refused("the token sees no storage %q on %s", name, node)
	var fit []string
	for _, st := range all {
		switch usable := st.Holds(content) && st.Active.Bool(); {
		case st.Name == name && usable:
			return st, nil
		case st.Name == name && st.Holds(content):
			problem = engine.Refused("the storage %q on %s is not active", name, node)
		case st.Name == name:
			problem = engine.Refused("the storage %q holds %s, and not %s", name, st.Content, content)
		case usable:
			fit = append(fit, st.Name)
		}
	}
	if fit == nil {
		return proxmox.Storage{}, problem.WithHint("enable the content type %s on a storage, under Datacenter > Storage", content)
	}
	return proxmox.Storage{}, problem.WithHint("set %s to one of: %s", key, strings.Join(fit, ", "))
}

func (ch *checker) checkStorage(ctx context.Context) engine.Outcome {
	st, err := ch.storage(ctx, "proxmox.storage", ch.node.Proxmox.Storage, proxmox.ContentDisks)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	var f cluster.Faults
	disks, _ := ch.demand(func(other cluster.Node) answers.Size { return ch.systemDiskShare(other, st) }, cluster.Node.IsVM)
	if free := st.Free.Int(); free < int64(disks.size) {
		f.Add(ch.shortage(ctx, st), "free some space, or choose another proxmox.storage", "the storage %q has %s free, and %s", st.Name, engine.Size(free), disks.of("the disk needs", "disks need"))
	}
	return f.OrPass("%s has %s free", st.Name, engine.Size(st.Free.Int()))
}

// shortage is the verdict on a storage with too little room. A thin one may promise more than it has.
func (ch *checker) shortage(ctx context.Context, st proxmox.Storage) engine.Verdict {
	if thin, err := ch.cluster.Proxmox().Thin(ctx, st); thin || err != nil {
		return engine.VerdictWarn
	}
	return engine.VerdictStop
}

func (ch *checker) checkISOStorage(ctx context.Context) engine.Outcome {
	content, need := ch.boot.Content(), ch.boot.Size
	if content == proxmox.ContentImport && !ch.server.TakesDiskImages() {
		return engine.VerdictStop.Say("Proxmox VE %s takes no upload of a disk image, which needs 8.4", ch.server.Version).
			WithHint("upgrade Proxmox, or make a Debian VM yourself and install into it with host.ssh")
	}
	st, err := ch.storage(ctx, "proxmox.isoStorage", ch.node.Proxmox.ISOStorage, content)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	if size := ch.Uploads.build().Size; size > 0 {
		if sent, _ := ch.Uploads.isComplete(ctx, size); sent {
			return engine.VerdictPass.Say("the image is on %s", st.Name)
		}
	}
	var f cluster.Faults
	if st.Free.Int() < need {
		f.Add(engine.VerdictStop, "free some space, or choose another proxmox.isoStorage", "the storage %q has %s free, and the image needs %s", st.Name, engine.Size(st.Free.Int()), engine.Size(need))
	}
	// An upload is spooled in /var/tmp and then copied, and "local" is on that file system too.
	receiver, free, err := ch.cluster.Proxmox().UploadNode(ctx)
	if st.Name == "local" && receiver == ch.node.Proxmox.Node {
		need *= 2
	}
	if err == nil && free < need {
		f.Add(engine.VerdictStop, "free some space on it", "the root file system of %s has %s free, and the upload passes through it and needs %s",
			receiver, engine.Size(free), engine.Size(need))
	}
	return f.OrPass("%s has %s free", st.Name, engine.Size(st.Free.Int()))
}

// cpuSetting returns settings with the CPU that the VM has or will get, and says how to choose the host's.
func (ch *checker) cpuSetting(ctx context.Context) (_ proxmox.Config, fix string, _ error) {
	if ch.node.VM.Existing == "" {
		return proxmox.Config{"cpu": ch.node.VM.CPU}, "set vm.cpu: host", nil
	}
	vm, err := ch.existingVM(ctx)
	return vm.Config, "set the processor type of " + vm.String() + " to host", err
}

// checkCPU compares the VM's CPU type and the host's processor with the level that the system needs.
// On an older one the guest crashes, and only its console shows why.
func (ch *checker) checkCPU(ctx context.Context) engine.Outcome {
	config, key, err := ch.cpuSetting(ctx)
	if err != nil {
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	}
	n, model := ch.node, config.CPUType()
	level, flags := "x86-64-v2", []string{"sse4_2", "ssse3", "popcnt", "cx16"}
	tooOld := []string{"kvm32", "kvm64", "qemu32", "qemu64", "486", "athlon", "phenom", "pentium", "coreduo", "core2duo", "Conroe", "Penryn", "Opteron_G1", "Opteron_G2", "Opteron_G3"}
	if ch.boot.CPULevel >= 3 {
		level, flags = "x86-64-v3", append(flags, "avx2", "bmi2", "fma", "movbe")
		tooOld = append(tooOld, "x86-64-v2", "Nehalem", "Westmere", "SandyBridge", "IvyBridge", "Opteron")
	}
	if slices.ContainsFunc(tooOld, func(old string) bool { return strings.HasPrefix(model, old) }) {
		return engine.VerdictStop.Say("the CPU type is %s, and %s needs %s", model, ch.cluster.Product(), level).WithHint("%s", key)
	}
	host, err := ch.hardware(ctx)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	has := strings.Fields(host.CPU.Flags)
	if missing := slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(has, flag) }); len(missing) > 0 {
		return engine.VerdictStop.Say("the processor of %s (%s) lacks %s, and %s needs %s", n.Proxmox.Node, host.CPU.Model, strings.ToUpper(strings.Join(missing, ", ")), ch.cluster.Product(), level).
			WithHint("choose another node; %s", ch.boot.OlderCPUHint)
	}
	return engine.VerdictPass.Say("the processor meets %s", level)
}

func (ch *checker) checkSecureBoot(ctx context.Context) engine.Outcome {
	vm, err := ch.existingVM(ctx)
	switch {
	case err != nil:
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	case ch.boot.FailsSecureBoot != "" && proxmox.Property(vm.Config[efiSlot], "pre-enrolled-keys") == "1":
		return engine.VerdictStop.Say("%s has Secure Boot keys enrolled, and %s does not boot with them", vm, ch.boot.FailsSecureBoot).WithHint("replace its EFI disk with one that has no pre-enrolled keys")
	}
	return engine.VerdictPass.Say("the firmware will boot it")
}
