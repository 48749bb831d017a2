// Package openshift owns the agent-based install of OpenShift and OKD: the
// tools, the ISO, watching the node install itself, and their checks.
package openshift

import (
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
)

// Distribution is one OpenShift or OKD cluster.
type Distribution struct {
	Tools   *Tools
	Image   *Image
	Install *Install
	Cleanup *Cleanup

	cluster *cluster.Cluster
	vms     *machine.Group
	version cluster.Lazy[kube.ClusterVersion]
}

// New returns a cluster that installs into VMs.
func New(c *cluster.Cluster, vms *machine.Group, dns records.DNS) *Distribution {
	tools := &Tools{cluster: c}
	image := &Image{cluster: c, vms: vms, dns: dns, tools: tools}
	return &Distribution{
		Tools: tools, Image: image, cluster: c, vms: vms,
		Install: &Install{cluster: c, vms: vms, tools: tools},
		Cleanup: &Cleanup{cluster: c, vms: vms, dns: dns, image: image},
	}
}

// Boot returns what the agent ISO asks of a VM.
func Boot(a *answers.Answers) machine.Boot {
	boot := machine.Boot{
		Format: machine.FormatISO, Size: 1400 << 20, WipesAllDisks: true,
		CPULevel: 2, OlderCPUHint: "OpenShift 4 and OKD 4.19 need only x86-64-v2",
	}
	boot.GrowByHand = func(node cluster.Node) string { // the system grows its partition only at its first boot
		return "run `snowiz ssh " + a.Cluster.Name + " --node " + node.Name + "`, and there:\n" +
			"  sudo growpart /dev/$(lsblk -no pkname /dev/disk/by-label/root) 4\n" +
			"  sudo unshare --mount sh -c 'mount -o remount,rw /sysroot && xfs_growfs /sysroot'"
	}
	if a.Image.Minimal {
		boot.Size = 200 << 20
	}
	okd := a.Cluster.Distribution == answers.OKD
	if v := openshift.Version(a.Cluster.Version); v.AtLeast(5, 0) || okd && v.AtLeast(4, 20) {
		boot.CPULevel = 3
	}
	if okd {
		boot.FailsSecureBoot = "OKD"
	}
	return boot
}

// BuildFiles names the credentials that the installer makes.
func BuildFiles() backups.BuildFiles {
	return backups.BuildFiles{Required: []string{state.Kubeconfig, state.Password, openshift.StateFile}}
}

// DNSNeeds asks for every name. The node pulls the release from its mirrors, if it has any.
func DNSNeeds(a *answers.Answers) records.Needs {
	needs := records.Needs{InternalAPI: true, Apps: []string{"*.apps." + a.Cluster.Domain()}, WildcardStallsInstall: true}
	for _, m := range a.Image.Mirrors {
		if slices.ContainsFunc([]string{"quay.io/openshift-release-dev", "quay.io/okd"}, func(release string) bool {
			return strings.HasPrefix(m.Source, release) || strings.HasPrefix(release, m.Source)
		}) {
			needs.Registries = append(needs.Registries, m.Mirrors...)
		}
	}
	if needs.Registries == nil {
		needs.Registries = []string{"quay.io"}
	}
	return needs
}
