package openshift

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/openshift"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// Checks returns the checks that only OpenShift and OKD have.
func (d *Distribution) Checks() []engine.Check {
	sealed, a := d.cluster.Phase().Sealed(), d.cluster.Answers
	checks := []engine.Check{
		{Name: "release", Steps: []string{stepid.Tools}, Keys: []string{"cluster.version", "cluster.distribution"}, NotNeeded: sealed, Run: d.Tools.checkRelease},
	}
	for _, vm := range d.vms.Wanted() {
		checks = append(checks, vm.Node().Checks(engine.Check{
			Name: "size", Steps: []string{stepid.VM}, Keys: []string{"cluster.version", "vm.cores", "vm.memory", "vm.disk", "vm.existing"}, NotNeeded: !vm.MayChangeSize(),
			Run: func(ctx context.Context) engine.Outcome { return d.checkSize(ctx, vm) },
		})...)
	}
	checks = append(checks, engine.Check{
		Name: "pull-secret", Steps: []string{stepid.Image}, Keys: []string{"cluster.version", "cluster.pullSecret"}, NotNeeded: sealed || a.Cluster.Distribution == answers.OKD, Run: d.Image.checkPullSecret,
	})
	for _, vm := range d.vms.Where(cluster.Node.InFirstImage) { // a later worker's NMState is read in the cluster
		checks = append(checks, vm.Node().Checks(engine.Check{
			Name: "nmstate", Steps: []string{stepid.Image}, Keys: []string{"node.nmstate"}, NotNeeded: sealed || len(vm.Node().Network.NMState) == 0,
			Run: func(ctx context.Context) engine.Outcome { return d.Image.checkNMState(ctx, vm) },
		})...)
	}
	return append(checks,
		minimalISOCheck(a, sealed),
		engine.Check{Name: "workstation-space", Steps: []string{stepid.Tools, stepid.Image}, Keys: []string{"cluster.version"}, NotNeeded: sealed, Run: d.Tools.checkSpace},
		joinCheck(d.cluster))
}

func (t *Tools) checkRelease(ctx context.Context) engine.Outcome {
	a := t.cluster.Answers
	version := openshift.Version(a.Cluster.Version)
	if err := t.workstationGlibc().Refusal(); err != nil && a.Tools.Client == "" {
		return engine.VerdictStop.Because(err)
	}
	switch pinned := t.version(); {
	case a.Cluster.Distribution == answers.OKD && !version.AtLeast(4, 19):
		return engine.VerdictStop.Say("the agent-based install of OKD %s fails when the node pivots to its own system; it works from 4.19 on", version).
			WithHint("set cluster.version to 4.19 or later, such as 4.22")
	case !version.AtLeast(4, 12):
		return engine.VerdictStop.Say("%s has no agent-based installer; it came with 4.12", version).WithHint("set cluster.version to a current stream, such as 4.20")
	case pinned != "" && a.Tools.Installer == "":
		return engine.VerdictPass.Say("%s", pinned)
	}
	release, err := t.release(ctx)
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictPass.Say("%s", release.Version)
}

// Minimum returns the cores and memory that a node needs, without any add-on.
func (d *Distribution) Minimum(node cluster.Node) (cores int, memory answers.Size) {
	switch a := d.cluster.Answers; {
	case node.IsWorker():
		return 2, 8 * answers.GiB
	case a.HasSeveralControlPlanes(), openshift.Version(a.Cluster.Version).AtLeast(4, 22):
		return 4, 16 * answers.GiB
	}
	return 8, 16 * answers.GiB
}

func (d *Distribution) checkSize(ctx context.Context, m *machine.VM) engine.Outcome {
	node := m.Node()
	vm := node.VM
	var err error
	if vm.Cores, vm.Memory, err = m.Size(ctx); err != nil {
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	}
	set := func(key, value string) string {
		if vm.Existing != "" && key != "disk" {
			return fmt.Sprintf("set the %s of VM %s to %s", key, vm.Existing, value)
		}
		return fmt.Sprintf("set vm.%s: %s", key, value)
	}
	fewest, least := d.Minimum(node)
	// A single node bootstraps the cluster in memory, and then carries all of it.
	cores, memory := 8, 24*answers.GiB
	if node.IsWorker() || d.cluster.Answers.HasSeveralControlPlanes() {
		cores, memory = fewest, least
	}
	var f cluster.Faults
	if vm.Cores < fewest {
		f.Add(engine.VerdictStop, set("cores", strconv.Itoa(cores)), "the VM has %d cores, and %s needs %d", vm.Cores, d.cluster.Product(), fewest)
	} else if vm.Cores < cores {
		f.Add(engine.VerdictWarn, set("cores", "8"), "%d cores are enough to install, and leave little for workloads", vm.Cores)
	}
	if vm.Memory < least {
		f.Add(engine.VerdictStop, set("memory", memory.String()), "the VM has %d MiB of memory, and %s needs %s (%d MiB)", vm.Memory/answers.MiB, d.cluster.Product(), engine.Size(least), least/answers.MiB)
	} else if vm.Memory < memory {
		f.Add(engine.VerdictWarn, set("memory", "24GiB"), "with %s of memory the live system can run out of space while it installs; 24 GiB is safe", engine.Size(vm.Memory))
	}
	if vm.Disk < 100e9 {
		f.Add(engine.VerdictStop, set("disk", "120GiB"), "the disk has %s, and %s needs 100 GB", engine.Size(vm.Disk), d.cluster.Product())
	} else if vm.Disk < 120e9 && !node.IsWorker() {
		f.Add(engine.VerdictWarn, set("disk", "120GiB"), "a disk of %s installs, and is below the documented 120 GB", engine.Size(vm.Disk))
	}
	return f.OrPass("%d cores, %s of memory, %s of disk", vm.Cores, engine.Size(vm.Memory), engine.Size(vm.Disk))
}

func (im *Image) checkPullSecret(ctx context.Context) engine.Outcome {
	release, err := im.tools.release(ctx)
	if err != nil || release.Image == "" {
		return engine.VerdictNotChecked.Say("the release image is not known")
	}
	repository, err := openshift.TryPullSecret(ctx, im.cluster.Net, im.config(), release.Image)
	if _, denied := errors.AsType[*openshift.DeniedError](err); denied {
		return engine.VerdictStop.Say("%s", err).WithHint("download it afresh from https://console.redhat.com/openshift/install/pull-secret, and add your mirror's login if you use one")
	}
	if err != nil {
		return cluster.OutcomeOf(err)
	}
	return engine.VerdictPass.Say("it reads %s", repository)
}

func (im *Image) checkNMState(ctx context.Context, vm *machine.VM) engine.Outcome {
	switch err := im.tools.programs().TryNMStatectl(ctx, hostOf(im.cluster, vm)); {
	case errors.Is(err, exec.ErrNotFound):
		return engine.VerdictStop.Say("node.nmstate needs the program nmstatectl, which is not on this workstation's PATH").
			WithHint("install nmstate; for one static address, leave node.nmstate out instead")
	case err != nil:
		return engine.VerdictStop.Say("nmstatectl refuses node.nmstate: %v", err).WithHint("correct it until `nmstatectl gc FILE` takes it")
	}
	return engine.VerdictPass.Say("nmstatectl takes it")
}

// What the tools take, packed and unpacked, and what a build takes at its peak.
const (
	toolsSpace = 2 * answers.GiB
	buildSpace = 5 * answers.GiB
)

func (t *Tools) checkSpace(context.Context) engine.Outcome {
	type disk struct {
		path       string
		free, need answers.Size
	}
	var disks []*disk
	byDevice := map[string]*disk{}
	version := t.version()
	for _, use := range []struct {
		path   string
		need   answers.Size
		needed bool
	}{{t.cluster.State.Dir, buildSpace, t.cluster.State.View().Build.ID == ""}, {t.cluster.CacheDir, toolsSpace, len(t.missing(version)) > 0}} {
		device, free, err := t.cluster.FreeSpace(use.path)
		if err != nil {
			return cluster.OutcomeOf(err)
		}
		if byDevice[device] == nil {
			byDevice[device] = &disk{path: use.path, free: answers.Size(free)}
			disks = append(disks, byDevice[device])
		}
		if use.needed {
			byDevice[device].need += use.need
		}
	}
	var f cluster.Faults
	for _, d := range disks {
		if d.free < d.need {
			f.Add(engine.VerdictStop, "free some space, or move it with --state-dir or XDG_CACHE_HOME", "%s has %s free, and the tools and the image need %s", d.path, engine.Size(d.free), engine.Size(d.need))
		}
	}
	return f.OrPass("%s free", engine.Size(disks[0].free))
}
