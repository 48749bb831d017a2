// Package steps owns what each command does to a cluster: the lists of steps,
// with their order, groups and answers, and the rules around running them. It
// chooses the distribution. The steps themselves are in the packages below it.
package steps

import (
	"context"
	"time"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon/operators"
	"snowiz/internal/steps/addon/registry"
	"snowiz/internal/steps/addon/serving"
	"snowiz/internal/steps/backups"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/distro/kubernetes"
	"snowiz/internal/steps/distro/openshift"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/records"
)

// Runbook has the lists of steps for one cluster, and runs them.
type Runbook struct {
	*cluster.Cluster
	Backups *backups.Backups

	vm        *machine.VM // not used for an existing host
	dns       records.DNS
	distro    distribution
	operators *operators.Set
	order     *serving.Order
}

// distribution is all that differs between distributions once one is chosen.
type distribution struct {
	driver
	steps    func(preflight engine.Step) []engine.Step // its install, without the add-ons
	boot     machine.Boot
	registry registry.Backend
	// registryDisk is nil if the registry keeps its images in a folder of the node.
	registryDisk *machine.DataDisk
	// minimum is what a node needs before any operator. It is nil if there can be none.
	minimum func() (cores int, memory answers.Size)
	// hasOperators means that ClusterOperators report its health, and restart its API now and then.
	hasOperators bool
	close        func()
}

// driver is what the commands ask of a distribution.
type driver interface {
	Checks() []engine.Check
	Render() (map[string][]byte, error)
	Reach(context.Context) error
	Restarted(ctx context.Context, client *kube.Client, poweredOn time.Time) error
	Version(context.Context, *kube.Client, []kube.Node) (string, error)
	FirstCertificatesExpire() time.Time
	Console() (cluster.Console, error)
	Usage() cluster.Usage
}

// New returns a cluster's runbook. This is the only place that chooses the distribution.
func New(c *cluster.Cluster) *Runbook {
	build := newKubernetes
	if c.Answers.IsOpenShift() {
		build = newOpenShift
	}
	rb := build(c)
	rb.operators, rb.order = operators.New(c), &serving.Order{Cluster: c, Challenges: rb.dns.Challenges()}
	return rb
}

func newOpenShift(c *cluster.Cluster) *Runbook {
	boot := openshift.Boot(c.Answers)
	rb := &Runbook{Cluster: c, vm: machine.NewVM(c, c.FirstNode(), boot), dns: records.New(c, openshift.DNSNeeds(c.Answers))}
	o, disk := openshift.New(c, rb.vm, rb.dns), registry.Disk(c, rb.vm)
	rb.Backups = backups.New(c, openshift.BuildFiles(), rb.vm.Build)
	rb.distro = distribution{
		driver: o, boot: boot, hasOperators: true, minimum: o.Minimum, close: func() {},
		steps:    func(preflight engine.Step) []engine.Step { return openShiftSteps(rb, preflight, o) },
		registry: registry.Operator{Cluster: c, Device: disk.Device}, registryDisk: &disk,
	}
	return rb
}

func newKubernetes(c *cluster.Cluster) *Runbook {
	boot, node := kubernetes.Boot(c.Answers), c.FirstNode()
	rb := &Runbook{Cluster: c, vm: machine.NewVM(c, node, boot), dns: records.New(c, kubernetes.DNSNeeds(c.Answers))}
	k := kubernetes.New(c, rb.vm)
	build, machineSteps := rb.vm.Build, kubernetesVMSteps
	registryNode := registry.Node{Connect: k.SSH.Host, RequireMarker: k.RequireMarker}
	if !node.IsVM() {
		build, machineSteps, registryNode.ToReset = k.HostBuild, kubernetesHostSteps, k.OwnedCluster
	}
	rb.Backups = backups.New(c, kubernetes.BuildFiles(node), build)
	rb.distro = distribution{
		driver: k, boot: boot, close: k.SSH.Close, registry: registry.Standalone{Cluster: c, Node: registryNode},
		steps: func(preflight engine.Step) []engine.Step {
			return append(machineSteps(rb, preflight, k.Session), kubeadmSteps(rb, k.Session)...)
		},
	}
	return rb
}

// Close ends the connection that the steps share, if they opened one.
func (rb *Runbook) Close() { rb.distro.close() }

// DNS returns the cluster's records.
func (rb *Runbook) DNS() records.DNS { return rb.dns }

// Render returns the installer's input files, offline.
func (rb *Runbook) Render() (map[string][]byte, error) { return rb.distro.Render() }

// UploadContent returns the content type that proxmox.isoStorage must take.
func (rb *Runbook) UploadContent() string { return rb.distro.boot.Content() }
