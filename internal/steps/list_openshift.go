package steps

import (
	"snowiz/internal/engine"
	"snowiz/internal/steps/distro/openshift"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
)

// openShiftSteps is the agent-based install.
func openShiftSteps(rb *Runbook, preflight engine.Step, o *openshift.Distribution) []engine.Step {
	keys := keysInUse(rb)
	vmNeeds, uploadNeeds := []string{stepid.Preflight}, []string{stepid.Image}
	if rb.Phase().Rebuilding() { // the new image must be ready before the old cluster's disks are touched
		vmNeeds = append(vmNeeds, stepid.Upload)
	}
	list := []engine.Step{
		entry(preflight, noGroup, nil),
		entry(o.Tools.Step(), groupSNO, keys.cluster, stepid.Preflight),
		entry(machine.Step(rb.vm), groupProxmox, keys.proxmox, vmNeeds...),
		entry(rb.dns.LocalStep(), groupOPNsense, keys.localDNS, stepid.Preflight),
		entry(rb.dns.PublicStep(), groupDNS, keys.publicDNS, stepid.Preflight),
		entry(o.Image.Step(), groupSNO, keys.all, stepid.Tools),
	}
	if rb.Answers.Image.BootArtifactsURL != "" { // neither a boot nor a rebuild may go ahead while that file is missing
		list = append(list, entry(o.Image.RootFSStep(), groupSNO, keys.all, stepid.Image))
		uploadNeeds = append(uploadNeeds, stepid.RootFS)
	}
	return engine.Sort(append(list,
		entry(machine.UploadISOStep(rb.vm, o.Image.Path), groupSNO, keys.all, uploadNeeds...),
		entry(machine.AttachStep(rb.vm), groupSNO, keys.all, stepid.VM, stepid.Upload),
		entry(openshift.SealStep(rb.Cluster), groupSNO, keys.all, stepid.Attach, stepid.LocalDNS),
		entry(rb.Backups.Step(), groupSNO, keys.all, stepid.Seal),
		entry(machine.BootStep(rb.vm), groupSNO, keys.all, stepid.Backup),
		entry(o.Install.Step(), groupSNO, keys.all, stepid.Boot),
		entry(o.Cleanup.Step(), groupSNO, keys.all, stepid.Install),
	))
}
