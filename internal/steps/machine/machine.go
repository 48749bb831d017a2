// Package machine owns the machine of one node: a Proxmox VM with its disks,
// uploads and checks, or the SSH connection to an existing host. It knows no
// distribution: a Boot value says what the VM runs.
package machine

import (
	"context"
	"slices"
	"sync"

	"snowiz/internal/answers"
	"snowiz/internal/proxmox"
	"snowiz/internal/steps/cluster"
)

// Boot says what a VM boots, and what that system asks of it. The distribution supplies it.
type Boot struct {
	// Format is the uploaded file's: FormatISO goes into the CD drive, and any
	// other is imported as the system disk.
	Format string
	Size   int64 // the approximate size of that file, in bytes
	// WipesAllDisks means that the installer erases every disk that it sees.
	WipesAllDisks bool
	// CloudInit is nil unless the system is set up by cloud-init.
	CloudInit *CloudInit
	// GrowByHand says how to extend a node's file system over a grown disk. It is nil if one of the distribution's steps does that.
	GrowByHand func(cluster.Node) string
	// CPULevel is the x86-64 microarchitecture level that the system needs, or 0 for any.
	CPULevel int
	// OlderCPUHint names the releases that run on a processor below that level.
	OlderCPUHint string
	// FailsSecureBoot names the system if it does not boot with Secure Boot keys enrolled.
	FailsSecureBoot string
}

// The formats of a Boot. Each is also the file's extension, by which Proxmox reads it.
const (
	FormatISO   = "iso"
	FormatQCOW2 = "qcow2"
	FormatRaw   = "raw"
)

func (b Boot) importsDisk() bool { return b.Format != FormatISO }

// Content returns the content type that a storage must take for the upload.
func (b Boot) Content() string {
	if b.importsDisk() {
		return proxmox.ContentImport
	}
	return proxmox.ContentISO
}

// VM is one node's Proxmox VM, which may not exist yet.
type VM struct {
	// Uploads are the files that this install has put on Proxmox for it.
	Uploads Uploads

	cluster *cluster.Cluster
	node    cluster.Node
	boot    Boot
	disks   diskLayout
	spec    vmSpec
	others  otherVMs
	group   *Group

	storages cluster.Lazy[[]proxmox.Storage] // of its Proxmox node
}

// Group is the VMs of one cluster. An existing host has a VM here too, which is never used.
type Group struct {
	// VMs has one for each of the cluster's nodes, in their order, and then those of the departed nodes.
	VMs        []*VM
	choosingID sync.Mutex
}

// NewGroup returns a cluster's VMs. It reads nothing from Proxmox.
func NewGroup(c *cluster.Cluster, boot Boot) *Group {
	g := &Group{}
	for _, node := range append(c.Nodes(), c.DepartedNodes()...) {
		uploads := Uploads{cluster: c, node: node, boot: boot}
		disks := diskLayout{cluster: c, node: node, boot: boot, uploads: uploads}
		spec := vmSpec{cluster: c, node: node, boot: boot, disks: disks}
		g.VMs = append(g.VMs, &VM{Uploads: uploads, cluster: c, node: node, boot: boot, disks: disks, spec: spec, others: otherVMs{cluster: c, spec: spec}, group: g})
	}
	return g
}

// First returns the first node's VM.
func (g *Group) First() *VM { return g.VMs[0] }

// Of returns a node's VM.
func (g *Group) Of(node cluster.Node) *VM {
	return g.VMs[slices.IndexFunc(g.VMs, func(m *VM) bool { return m.node.Name == node.Name })]
}

// Where returns the VMs of those nodes in the answers that are VMs, and for which keep is true.
func (g *Group) Where(keep func(cluster.Node) bool) []*VM {
	return slices.DeleteFunc(slices.Clone(g.VMs), func(m *VM) bool { return m.node.Departed || !m.node.IsVM() || !keep(m.node) })
}

// Wanted returns the VMs that the answers ask for.
func (g *Group) Wanted() []*VM { return g.Where(func(cluster.Node) bool { return true }) }

// Node returns the node whose VM it is.
func (m *VM) Node() cluster.Node { return m.node }

// String names the VM by its node, for a message about one that Proxmox does not show.
func (m *VM) String() string {
	if len(m.group.VMs) == 1 {
		return "the cluster's VM"
	}
	return "the VM of " + m.node.Name
}

// SystemDiskSerial returns the serial number by which an installer chooses its disk.
func (m *VM) SystemDiskSerial() string { return m.disks.serial(systemDisk) }

// MayChangeSize reports whether the VM may yet be given other cores or memory, so that they are worth checking.
func (m *VM) MayChangeSize() bool { return m.spec.unapplied("cores", "memory") }

// configure changes the VM and reads it back.
func (m *VM) configure(ctx context.Context, vm proxmox.VM, changes proxmox.Config) (proxmox.VM, error) {
	changes, err := m.withFormats(ctx, vm.Node, changes)
	if err == nil {
		err = m.cluster.Proxmox().Configure(ctx, vm, changes)
	}
	if err != nil {
		return vm, err
	}
	return m.Find(ctx)
}

// powerOff stops a running VM at once, without a shutdown, and reads it back.
func (m *VM) powerOff(ctx context.Context, vm proxmox.VM) (proxmox.VM, error) {
	if !vm.Running {
		return vm, nil
	}
	if err := m.cluster.Proxmox().PowerOff(ctx, vm); err != nil {
		return vm, err
	}
	return m.Find(ctx)
}

// Size returns the cores and memory that the answers give the VM, or that an existing one has.
func (m *VM) Size(ctx context.Context) (cores int, memory answers.Size, err error) {
	if m.node.VM.Existing == "" {
		return m.node.VM.Cores, m.node.VM.Memory, nil
	}
	vm, err := m.FindExisting(ctx)
	return vm.Config.Cores(), answers.Size(vm.Config.Memory()), err
}
