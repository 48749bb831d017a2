// Package kubernetes owns the kubeadm install: a step for each part of
// `kubeadm init`, run over SSH on a VM or an existing host, and their checks.
package kubernetes

import (
	"cmp"
	"path"
	"slices"

	"snowiz/internal/answers"
	"snowiz/internal/dns"
	"snowiz/internal/state"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
)

// Distribution is one kubeadm cluster. It embeds the first node's session.
type Distribution struct {
	*Session
	sessions []*Session // in the order of machine.Group.VMs
}

// New returns a cluster that installs into VMs, or into the existing hosts that the answers name.
func New(c *cluster.Cluster, vms *machine.Group) Distribution {
	var d Distribution
	for _, vm := range vms.VMs {
		d.sessions = append(d.sessions, &Session{SSH: machine.NewSSH(c, vm.Node(), c.Answers.Kubernetes.User), cluster: c, node: vm.Node(), vm: vm, programs: programs{c}})
	}
	d.Session = d.sessions[0]
	return d
}

// Of returns a node's session.
func (d Distribution) Of(node cluster.Node) *Session {
	return d.sessions[slices.IndexFunc(d.sessions, func(s *Session) bool { return s.node.Name == node.Name })]
}

// Close ends the connections that the steps share.
func (d Distribution) Close() {
	for _, s := range d.sessions {
		s.SSH.Close()
	}
}

// Boot returns what the cloud image asks of a VM.
func Boot(a *answers.Answers) machine.Boot {
	const debianImageSize = 500 << 20
	boot := machine.Boot{
		Format: machine.FormatQCOW2, // Ubuntu and others name their qcow2 images .img
		Size:   debianImageSize, CloudInit: &machine.CloudInit{User: a.Kubernetes.User, SSHKeys: a.Cluster.SSHKeys},
	}
	if path.Ext(a.Kubernetes.CloudImageURL) == ".raw" {
		boot.Format = machine.FormatRaw
	}
	return boot
}

// BuildFiles names the credentials that snowiz makes for a node, or copies from it.
func BuildFiles(node cluster.Node) backups.BuildFiles {
	files := backups.BuildFiles{Required: []string{state.BootstrapToken}, OnceInstalled: []string{state.Kubeconfig}, Recopied: []string{state.Kubeconfig}}
	if node.IsVM() {
		files.Required = append(files.Required, state.SSHKey)
	}
	return files
}

// DNSNeeds asks only for those names below apps that the registry and the certificates have.
func DNSNeeds(a *answers.Answers) records.Needs {
	var names []string
	if a.Registry.Enabled {
		names = append(names, a.Registry.Hostname)
	}
	for _, c := range a.Certificates {
		names = append(names, c.Hostnames...)
	}
	slices.Sort(names)
	return records.Needs{
		Apps:       slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !dns.Below(name, "apps."+a.Cluster.Domain()) }),
		Registries: []string{cmp.Or(a.Kubernetes.ImageRepository, "registry.k8s.io")},
	}
}
