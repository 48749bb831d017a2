package steps

import (
	"context"
	"errors"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/proxmox"
)

func (s *survey) checkCapacity(ctx context.Context) engine.Outcome {
	host, err := s.hardware(ctx)
	if err != nil {
		return judge(err)
	}
	vm, node := s.Answers.VM, s.Answers.Proxmox.Node
	total := answers.Size(host.Memory.Total.Int())
	free := total - answers.Size(host.Memory.Used.Int())
	var f faults
	if cores := int(host.CPU.Cores.Int()); vm.Cores > cores {
		f.Add(engine.VerdictStop, "lower vm.cores or choose another node", "%s has %d processors, and the VM needs %d cores", node, cores, vm.Cores)
	}
	if vm.Memory > total {
		f.Add(engine.VerdictStop, "lower vm.memory or choose another node", "%s has %s of memory, and the VM needs %s", node, engine.Size(total), engine.Size(vm.Memory))
	} else if vm.Memory > free && s.State.Facts().Replacing.Build == "" {
		f.Add(engine.VerdictWarn, "stop other guests or lower vm.memory; a ZFS cache counts as used, and gives way",
			"%s has %s of memory free, and the VM needs %s", node, engine.Size(free), engine.Size(vm.Memory))
	}
	return f.OrPass("%s has room for %d cores and %s", node, vm.Cores, engine.Size(vm.Memory))
}

// storage finds a storage that takes a kind of content, or says which do.
func (s *survey) storage(ctx context.Context, key, name, content string) (proxmox.Storage, error) {
	node := s.Answers.Proxmox.Node
	all, err := s.storages.Get(func() ([]proxmox.Storage, error) { return s.Proxmox().Storages(ctx, node) })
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

func (s *survey) checkStorage(ctx context.Context) engine.Outcome {
	st, err := s.storage(ctx, "proxmox.storage", s.Answers.Proxmox.Storage, proxmox.ContentDisks)
	if err != nil {
		return judge(err)
	}
	facts := s.State.Facts()
	var f faults
	// Once the VM is made, its own disk counts as used.
	if free, disk := st.Free.Int(), s.Answers.VM.Disk; free < int64(disk) && (facts.VM.ID == 0 || facts.Replacing.Build != "") {
		verdict := engine.VerdictStop
		if thin, err := s.Proxmox().Thin(ctx, st); thin || err != nil {
			verdict = engine.VerdictWarn
		}
		f.Add(verdict, "free some space, or choose another proxmox.storage", "the storage %q has %s free, and the disk needs %s", st.Name, engine.Size(free), engine.Size(disk))
	}
	return f.OrPass("%s has %s free", st.Name, engine.Size(st.Free.Int()))
}

// uploadNeed returns the kind and about the size of the file to be uploaded.
func (in *Install) uploadNeed() (content string, bytes int64) {
	if !in.Answers.IsOpenShift() {
		return proxmox.ContentImport, cloudImageSize
	}
	if in.Answers.Image.Minimal {
		return proxmox.ContentISO, 200 << 20
	}
	return proxmox.ContentISO, 1400 << 20
}

func (s *survey) checkISOStorage(ctx context.Context) engine.Outcome {
	content, need := s.uploadNeed()
	if content == proxmox.ContentImport && !s.server.TakesDiskImages() {
		return engine.VerdictStop.Say("Proxmox VE %s takes no upload of a disk image, which needs 8.4", s.server.Version).
			WithHint("upgrade Proxmox, or make a Debian VM yourself and install into it with host.ssh")
	}
	st, err := s.storage(ctx, "proxmox.isoStorage", s.Answers.Proxmox.ISOStorage, content)
	if err != nil {
		return judge(err)
	}
	facts := s.State.Facts()
	if facts.Build.Size > 0 {
		volume := s.isoVolume()
		if content == proxmox.ContentImport {
			volume = s.cloudVolume()
		}
		if sent, _ := s.hasVolume(ctx, volume, facts.Build.Size); sent {
			return engine.VerdictPass.Say("the image is on %s", st.Name)
		}
	}
	var f faults
	if st.Free.Int() < need {
		f.Add(engine.VerdictStop, "free some space, or choose another proxmox.isoStorage", "the storage %q has %s free, and the image needs %s", st.Name, engine.Size(st.Free.Int()), engine.Size(need))
	}
	// An upload is spooled in /var/tmp and then copied, and "local" is on that file system too.
	receiver, free, err := s.Proxmox().UploadNode(ctx)
	if st.Name == "local" && receiver == s.Answers.Proxmox.Node {
		need *= 2
	}
	if err == nil && free < need {
		f.Add(engine.VerdictStop, "free some space on it", "the root file system of %s has %s free, and the upload passes through it and needs %s",
			receiver, engine.Size(free), engine.Size(need))
	}
	return f.OrPass("%s has %s free", st.Name, engine.Size(st.Free.Int()))
}

// checkCPU finds what no validation does: the guest just dies on its console.
func (s *survey) checkCPU(ctx context.Context) engine.Outcome {
	a := s.Answers
	model, key := (proxmox.Config{"cpu": a.VM.CPU}).CPUType(), "set vm.cpu: host"
	if a.VM.Existing != "" {
		vm, err := s.existingVM(ctx)
		if err != nil {
			return engine.VerdictNotChecked.Say("it needs the existing VM")
		}
		model, key = vm.Config.CPUType(), "set the processor type of "+vm.String()+" to host"
	}
	level, flags := "x86-64-v2", []string{"sse4_2", "ssse3", "popcnt", "cx16"}
	tooOld := []string{"kvm32", "kvm64", "qemu32", "qemu64", "486", "athlon", "phenom", "pentium", "coreduo", "core2duo", "Conroe", "Penryn", "Opteron_G1", "Opteron_G2", "Opteron_G3"}
	if v := openshift.Version(a.Cluster.Version); v.AtLeast(5, 0) || a.Cluster.Distribution == answers.OKD && v.AtLeast(4, 20) {
		level, flags = "x86-64-v3", append(flags, "avx2", "bmi2", "fma", "movbe")
		tooOld = append(tooOld, "x86-64-v2", "Nehalem", "Westmere", "SandyBridge", "IvyBridge", "Opteron")
	}
	if slices.ContainsFunc(tooOld, func(old string) bool { return strings.HasPrefix(model, old) }) {
		return engine.VerdictStop.Say("the CPU type is %s, and %s needs %s", model, s.Product(), level).WithHint("%s", key)
	}
	host, err := s.hardware(ctx)
	if err != nil {
		return judge(err)
	}
	has := strings.Fields(host.CPU.Flags)
	if missing := slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(has, flag) }); len(missing) > 0 {
		return engine.VerdictStop.Say("the processor of %s (%s) lacks %s, and %s needs %s", a.Proxmox.Node, host.CPU.Model, strings.ToUpper(strings.Join(missing, ", ")), s.Product(), level).
			WithHint("choose another node; OpenShift 4 and OKD 4.19 need only x86-64-v2")
	}
	return engine.VerdictPass.Say("the processor meets %s", level)
}

func (s *survey) checkSecureBoot(ctx context.Context) engine.Outcome {
	vm, err := s.existingVM(ctx)
	switch {
	case err != nil:
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	case s.Answers.Cluster.Distribution == answers.OKD && proxmox.Property(vm.Config[efiSlot], "pre-enrolled-keys") == "1":
		return engine.VerdictStop.Say("%s has Secure Boot keys enrolled, and OKD does not boot with them", vm).WithHint("replace its EFI disk with one that has no pre-enrolled keys")
	}
	return engine.VerdictPass.Say("the firmware will boot it")
}
