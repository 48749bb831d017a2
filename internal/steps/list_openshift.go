package steps

import (
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/distro/openshift"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// openShiftSteps is the agent-based install, followed by the workers that join afterwards.
func openShiftSteps(rb *Runbook, preflight engine.Step, o *openshift.Distribution) []engine.Step {
	keys, first, inImage := keysInUse(rb), rb.vms.First(), rb.NodesWhere(cluster.Node.InFirstImage)
	further := rb.vms.Where(func(n cluster.Node) bool { return !n.First && n.InFirstImage() })
	uploaders := rb.vms.Where(func(n cluster.Node) bool { return n.InFirstImage() && rb.vms.Of(n).Uploads.Uploader().Name == n.Name })
	vmNeeds, uploadNeeds := []string{stepid.Preflight}, []string{stepid.Image}
	for _, vm := range uploaders { // the new image must be ready before the old cluster's disks are touched
		vmNeeds = append(vmNeeds, keysIf(rb.Phase().Rebuilding(), vm.Node().StepID(stepid.Upload))...)
	}
	list := slices.Concat([]engine.Step{entry(preflight, noGroup, nil)}, removalSteps(rb, stepid.VM), []engine.Step{
		entry(o.Tools.Step(), groupSNO, keys.cluster, stepid.Preflight),
		entry(machine.Step(first), groupProxmox, keys.proxmox, vmNeeds...),
	})
	for _, vm := range rb.vms.Where(isFurther) {
		list = append(list, furtherVMStep(rb, vm, keys.proxmox, stepid.Preflight))
	}
	list = append(list,
		waitingFor(entry(rb.dns.LocalStep(), groupOPNsense, keys.localDNS, stepid.Preflight), removals(rb)...),
		entry(rb.dns.PublicStep(), groupDNS, keys.publicDNS, stepid.Preflight),
		entry(o.Image.Step(), groupSNO, keys.all, stepid.Tools))
	if rb.Answers.Image.BootArtifactsURL != "" { // neither a boot nor a rebuild may go ahead while that file is missing
		list = append(list, entry(o.Image.RootFSStep(), groupSNO, keys.all, stepid.Image))
		uploadNeeds = append(uploadNeeds, stepid.RootFS)
	}
	for _, vm := range uploaders { // a shared storage has the file after the first upload
		upload := entry(vm.Node().Step(machine.UploadISOStep(vm, o.Image.Path)), groupSNO, keys.all, slices.Concat(uploadNeeds, keysIf(vm != first, stepid.Upload))...)
		list = append(list, upload)
	}
	for _, vm := range append([]*machine.VM{first}, further...) {
		node := vm.Node()
		list = append(list, entry(node.Step(machine.AttachStep(vm)), groupSNO, keys.all, node.StepID(stepid.VM), vm.Uploads.Uploader().StepID(stepid.Upload)))
	}
	// No node of an old cluster may still run when the new one boots.
	seal := entry(openshift.SealStep(rb.Cluster), groupSNO, keys.all, slices.Concat(stepIDs(stepid.Attach, inImage), []string{stepid.LocalDNS}, keysIf(!rb.Phase().Sealed(), removals(rb)...))...)
	list = append(list, waitingFor(seal, stepIDs(stepid.VM, rb.NodesWhere(isFurther))...), entry(rb.Backups.Step(), groupSNO, keys.all, stepid.Seal))
	for _, node := range inImage {
		list = append(list, entry(node.Step(machine.BootStep(rb.vms.Of(node))), groupSNO, keys.all, stepid.Backup))
	}
	list = append(list,
		entry(o.Install.Step(), groupSNO, keys.all, stepIDs(stepid.Boot, inImage)...),
		entry(o.Cleanup.Step(), groupSNO, keys.all, stepid.Install))
	return engine.Sort(append(list, openShiftWorkerSteps(rb, o)...))
}

// openShiftWorkerSteps add each worker that the first ISO did not install. Its VM is made with the others.
func openShiftWorkerSteps(rb *Runbook, o *openshift.Distribution) (list []engine.Step) {
	keys := keysInUse(rb)
	var earlierImages []string // the cluster builds one at a time, since each takes 4 GiB of a node's disk
	for _, vm := range rb.vms.Where(func(n cluster.Node) bool { return !n.InFirstImage() }) {
		node, worker := vm.Node(), o.Worker(vm)
		id := node.StepID
		list = append(list,
			waitingFor(entry(node.Step(worker.ImageStep()), groupSNO, keysIf(!node.Phase().Sealed(), "tools", "nodes"), stepid.Tidy), earlierImages...),
			entry(node.Step(machine.UploadISOStep(vm, worker.Path)), groupSNO, keys.proxmox, id(stepid.Image)),
			entry(node.Step(machine.AttachStep(vm)), groupSNO, keys.proxmox, id(stepid.VM), id(stepid.Upload)),
			entry(node.Step(machine.BootStep(vm)), groupSNO, keys.proxmox, append(removals(rb), id(stepid.Attach), stepid.LocalDNS)...),
			entry(node.Step(worker.JoinStep()), groupSNO, keys.proxmox, id(stepid.Boot)),
			entry(node.Step(worker.CleanupStep()), groupSNO, keys.proxmox, id(stepid.Join)))
		earlierImages = append(earlierImages, id(stepid.Image))
	}
	return list
}
