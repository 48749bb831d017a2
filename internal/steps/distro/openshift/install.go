package openshift

import (
	"context"
	"errors"
	"slices"
	"time"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/openshift"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/machine"
	"snowiz/internal/steps/stepid"
	"snowiz/internal/wire"
)

// Install is the nodes' install of themselves, which snowiz only watches.
type Install struct {
	cluster *cluster.Cluster
	vms     *machine.Group
	tools   *Tools
}

// Step returns the step that follows the node until its cluster is complete and stable.
func (ins *Install) Step() engine.Step {
	return engine.Step{
		ID: stepid.Install, Title: "Install",
		Observe: ins.observe, Apply: ins.watch,
	}
}

func (ins *Install) observe(ctx context.Context) (engine.Finding, error) {
	facts, todo := ins.cluster.State.Facts(), engine.Todo("wait for the node to install itself, which takes 40 to 60 minutes")
	if ins.cluster.Phase().Installed() {
		return engine.Done("%s", facts.Release.Version), nil
	}
	// An API that does not answer is the usual state of an install under way.
	if !ins.cluster.Phase().Sealed() || ins.cluster.Probe(ctx, ins.cluster.APIAddress(), cluster.APIPort) != wire.Listens {
		return todo, nil
	}
	client, err := ins.cluster.Kube()
	if err != nil {
		return todo, err
	}
	version, err := client.ClusterVersion(ctx)
	if kube.IsUnauthorized(err) {
		return todo, err
	}
	if !version.Installed() {
		return todo, nil
	}
	operators, err := client.Operators(ctx)
	age := max(0, time.Since(version.InstalledAt()))
	found := observeFinished(facts.Release.Version, age, operators, ins.cluster.Pace)
	if err != nil || found.Status != engine.StatusDone || len(facts.Build.Nodes) == 0 {
		return found, err
	}
	nodes, err := client.Nodes(ctx)
	for _, node := range ins.cluster.NodesWhere(cluster.Node.InFirstImage) {
		if seen := kube.NodeNamed(nodes, node.KubeName()); seen != nil && seen.Ready() {
			continue
		}
		if age < finishedAge {
			return engine.Waiting("wait for %s to be Ready", node.Name), err
		}
		found = found.Warn(engine.Warning{Text: "the node " + node.Name + " is not Ready", Hint: "if its console shows no cause, " + node.ReinstallHint()})
	}
	return found, err
}

// watch waits for as long as there is progress. The installer's output only
// explains; the cluster's own API decides.
func (ins *Install) watch(ctx context.Context, r *engine.Reporter) error {
	client, err := ins.cluster.Kube()
	if err != nil {
		return err
	}
	w := &watcher{cluster: ins.cluster, machine: ins.vms.First(), tools: ins.tools, r: r, client: client}
	hosts := watchHosts(ins.cluster, ins.vms, client)
	tailCtx, stopTail := context.WithCancel(ctx)
	tailed := make(chan struct{})
	go func() {
		defer close(tailed)
		w.tail(tailCtx)
	}()
	defer func() {
		stopTail()
		<-tailed
	}()

	soFar := history{last: time.Now()}
	err = engine.Wait(ctx, nil, engine.Poll{Every: ins.cluster.Pace.Watch}, func(ctx context.Context) error {
		seen, err := w.observe(ctx)
		if err == nil {
			seen.hosts, err = hosts.observe(ctx, seen, w.readHost)
		}
		for _, h := range seen.hosts {
			r.Emit(h.event())
		}
		// The version is complete once the operators are, whether or not every node has joined.
		if err != nil || seen.version.Installed() && !slices.ContainsFunc(seen.hosts, func(h host) bool { return !h.ready }) {
			return engine.Stop(err)
		}
		soFar.add(seen, time.Now(), ins.cluster.Pace.Watch+ins.cluster.Pace.Check)
		d := ins.diagnose(seen, &soFar)
		if d.trouble {
			r.Warn(engine.Warning{Text: d.event.Text, Hint: d.event.Hint})
		}
		r.Emit(d.event)
		if soFar.idle >= ins.cluster.StallTimeout() {
			return engine.Stop(ins.stallError(seen, d))
		}
		return errors.New(d.event.Text)
	})
	if err != nil {
		return err
	}
	err = ins.cluster.AwaitOperators(ctx, client, nil, func(text string, healthy, total int) {
		r.Emit(installEvent(openshift.Complete, text, healthy, total))
	})
	if err != nil {
		return err
	}
	select { // a moment for the installer's last lines
	case <-tailed:
	case <-time.After(ins.cluster.Pace.Watch):
	}
	return recordInstalled(ctx, ins.cluster, r)
}

// stableAge is how many times Pace.Stable ago an unwatched install must have completed for one reading
// of its operators to be enough.
const stableAge = 10

// finishedAge is when an install is over, whatever its operators do. A later fault
// of the cluster must not keep a restored state from ever being complete.
const finishedAge = 2 * time.Hour

// observeFinished says whether an install that the cluster calls complete is over.
func observeFinished(release string, age time.Duration, operators []kube.Operator, pace cluster.Pace) engine.Finding {
	switch waiting, _ := cluster.UnhealthyOperators(operators); {
	case len(waiting) == 0 && age >= stableAge*pace.Stable:
		return engine.Done("%s", release)
	case age >= finishedAge:
		return engine.Done("%s", release).Warn(engine.Warning{Text: "these operators are not healthy: " + cluster.ShortList(waiting), Hint: "`oc get clusteroperators` says why"})
	}
	return engine.Waiting("wait for the operators to settle")
}

// recordInstalled saves that the install is over, after adding the CA of *.apps
// to the kubeconfig, which `oc login` needs.
func recordInstalled(ctx context.Context, c *cluster.Cluster, r *engine.Reporter) error {
	if c.Phase().Installed() {
		return nil
	}
	client, err := c.Kube()
	if err != nil {
		return err
	}
	name := state.BuildFile(c.State.View().Seal.Build, state.Kubeconfig)
	config, err := c.State.ReadFile(name)
	if err != nil {
		return err
	}
	ca, err := client.IngressCA(ctx)
	if engine.IsTransient(err) {
		return err
	}
	if err == nil {
		config, err = kube.TrustAlso(config, ca)
	}
	if err != nil {
		r.Log("The kubeconfig does not trust the routes' CA: %v", err)
	} else if err := c.State.WriteFile(name, config); err != nil {
		return err
	}
	return c.State.Update(func(f *state.Facts) {
		f.Completed, f.Rebuilding = time.Now(), false
		for i, node := range f.Nodes {
			f.Nodes[i].Joined = node.Joined || slices.Contains(f.Build.Nodes, node.Name)
		}
	})
}
