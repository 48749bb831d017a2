// Package steps owns what each command does to a cluster: the lists of steps,
// with their order, groups and answers, and the rules around running them. It
// chooses the distribution. The steps themselves are in the packages below it.
package steps

import (
	"context"
	"strings"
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
	"snowiz/internal/steps/removal"
)

// Runbook has the lists of steps for one cluster, and runs them.
type Runbook struct {
	*cluster.Cluster
	Backups *backups.Backups

	vms       *machine.Group
	dns       records.DNS
	distro    distribution
	operators *operators.Set
	order     *serving.Order

	startedWithout []string // the nodes that a start has passed over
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
	minimum func(cluster.Node) (cores int, memory answers.Size)
	// hasOperators means that ClusterOperators report its health, and restart its API now and then.
	hasOperators bool
	// removal says how a departed node is removed.
	removal func(cluster.Node) removal.Removal
	close   func()
}

// driver is what the commands ask of a distribution.
type driver interface {
	Checks() []engine.Check
	Render() (map[string][]byte, error)
	Reach(context.Context) error
	Restarted(ctx context.Context, client *kube.Client, poweredOn time.Time) error
	Version(context.Context, *kube.Client, []kube.Node) (cluster.Version, error)
	RunningVersion(context.Context) (string, error)
	Offer(context.Context) (cluster.Offer, error)
	PlanUpgrade(ctx context.Context, to string) (cluster.UpgradePlan, error)
	FetchClient(context.Context, *engine.Reporter) (path string, err error)
	Prefetch(context.Context) error
	Shell(cluster.Node) (sshArgs []string, err error)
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
	rb := &Runbook{Cluster: c, vms: machine.NewGroup(c, boot), dns: records.New(c, openshift.DNSNeeds(c.Answers))}
	o, disk := openshift.New(c, rb.vms, rb.dns), registry.Disk(c, rb.vms.Of(registry.Home(c)))
	rb.Backups = backups.New(c, openshift.BuildFiles(), rb.vms.First().Build)
	rb.distro = distribution{
		driver: o, boot: boot, hasOperators: true, minimum: o.Minimum, close: func() {},
		steps:    func(preflight engine.Step) []engine.Step { return openShiftSteps(rb, preflight, o) },
		registry: registry.Operator{Cluster: c, Device: disk.Device}, registryDisk: &disk,
		removal: func(node cluster.Node) removal.Removal {
			return vmRemoval(rb, node, o.Worker(rb.vms.Of(node)).EndJoiner)
		},
	}
	return rb
}

func newKubernetes(c *cluster.Cluster) *Runbook {
	boot, first := kubernetes.Boot(c.Answers), c.FirstNode()
	rb := &Runbook{Cluster: c, vms: machine.NewGroup(c, boot), dns: records.New(c, kubernetes.DNSNeeds(c.Answers))}
	k, standalone := kubernetes.New(c, rb.vms), registry.Standalone{Cluster: c}
	for _, node := range c.Nodes() {
		standalone.Nodes = append(standalone.Nodes, registry.Node{Node: node, Connect: k.Of(node).SSH.Host, RequireMarker: k.Of(node).RequireMarker})
	}
	build := rb.vms.First().Build
	if !first.IsVM() {
		build, standalone.Nodes[0].ToReset = k.HostBuild, k.OwnedCluster
	}
	rb.Backups = backups.New(c, kubernetes.BuildFiles(first), build)
	rb.distro = distribution{
		driver: k, boot: boot, close: k.Close, registry: standalone,
		steps: func(preflight engine.Step) []engine.Step { return kubernetesSteps(rb, preflight, k) },
		removal: func(node cluster.Node) removal.Removal {
			rm := vmRemoval(rb, node, func(ctx context.Context, client *kube.Client, _ *engine.Reporter) error {
				return client.DeleteJoinTokens(ctx, node.Name)
			})
			if !node.IsVM() {
				rm.Machine = removal.Machine{Owned: k.Of(node).OwnedCluster, Stop: k.Of(node).Reset}
			}
			return rm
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

// Prefetch downloads into the cache what an install would first. It changes nothing else.
func (rb *Runbook) Prefetch(ctx context.Context) error { return rb.distro.Prefetch(ctx) }

// Client returns the path of the cluster's oc, which it downloads if need be, or "" if the distribution has none.
func (rb *Runbook) Client(ctx context.Context) (string, error) {
	return rb.distro.FetchClient(ctx, nil)
}

// Shell returns the arguments with which ssh reaches a node, by its name. Without one it is the first.
func (rb *Runbook) Shell(name string) ([]string, error) {
	var names []string
	for _, node := range append(rb.Nodes(), rb.DepartedNodes()...) {
		if name == "" || name == node.Name || name == node.KubeName() {
			return rb.distro.Shell(node)
		}
		names = append(names, node.Name)
	}
	return nil, engine.Invalid("%s has no node %q", rb.State.Name, name).WithHint("choose from %s", strings.Join(names, ", "))
}
