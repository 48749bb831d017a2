// Package charts installs the user's Helm charts. Helm's own release records take
// the place of the inventory.
package charts

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/helm"
	"snowiz/internal/kube"
	"snowiz/internal/steps/addon"
	"snowiz/internal/steps/cluster"
)

// Readiness says whether a chart's install waits for its workloads.
type Readiness bool

// The two values of Readiness.
const (
	WaitUntilReady Readiness = true
	// DoNotWait is for a pod network, parts of which may not become ready until there is DNS.
	DoNotWait Readiness = false
)

// ForDNS returns the charts that stand in for CoreDNS.
func ForDNS(all []answers.Chart) []answers.Chart {
	return slices.DeleteFunc(slices.Clone(all), func(c answers.Chart) bool { return !c.ProvidesDNS })
}

// ProvideDNS reports whether any chart, the pod network's included, stands in for CoreDNS.
func ProvideDNS(k answers.Kubeadm) bool {
	return len(ForDNS(k.Charts)) > 0 || k.NetworkChart != nil && k.NetworkChart.ProvidesDNS
}

// ExceptDNS returns the charts that ForDNS leaves out.
func ExceptDNS(all []answers.Chart) []answers.Chart {
	return slices.DeleteFunc(slices.Clone(all), func(c answers.Chart) bool { return c.ProvidesDNS })
}

// Release returns the Helm release that a chart of the answers becomes.
func Release(c answers.Chart) helm.Release {
	return helm.Release{Name: c.Name, Namespace: c.Namespace, Chart: c.Chart, Repo: c.Repo, Version: c.Version, Values: c.Values}
}

// Step installs charts in their order, and upgrades those that changed.
func Step(c *cluster.Cluster, id, title string, charts []answers.Chart, wait Readiness) engine.Step {
	if len(charts) == 0 {
		return addon.NoneWanted(id, title)
	}
	var names []string
	for _, chart := range charts {
		names = append(names, chart.Name)
	}
	return addon.Step(c, id, title, func(ctx context.Context, r *addon.Reconciler) (string, error) {
		if err := r.ConnectDuringInstall("install " + strings.Join(names, ", ")); err != nil {
			return "", err
		}
		var pending []string
		for _, chart := range charts {
			todo, latest, err := compare(ctx, r.Client, chart)
			switch {
			case err != nil:
				return "", err
			case todo == "":
			case !r.Applying():
				pending = append(pending, todo)
			default:
				if err := install(ctx, r, chart, latest, wait); err != nil {
					return "", err
				}
			}
		}
		if len(pending) > 0 {
			return "", addon.Pending(strings.Join(pending, ", "))
		}
		return strings.Join(names, ", "), nil
	})
}

// compare says what is to be done for a chart, if anything. It reads Helm's record
// in the cluster, so that a run with nothing to do needs no helm program.
func compare(ctx context.Context, client *kube.Client, chart answers.Chart) (todo string, latest *kube.Revision, err error) {
	inputs, err := Release(chart).Inputs()
	if err != nil {
		return "", nil, err
	}
	latest, err = client.LatestRevision(ctx, chart.Namespace, chart.Name)
	switch {
	case err != nil || latest == nil:
		return "install " + chart.Name, nil, err
	case latest.Metadata.Labels[helm.InputsLabel] == "":
		return "", nil, engine.Refused("the namespace %s has a release %s that snowiz did not install", chart.Namespace, chart.Name).
			WithHint("give the chart another name, or remove that release with `helm uninstall`")
	case latest.Metadata.Labels[helm.InputsLabel] != inputs || latest.Status() != "deployed":
		return "upgrade " + chart.Name, latest, nil
	}
	return "", latest, nil
}

func install(ctx context.Context, r *addon.Reconciler, chart answers.Chart, latest *kube.Revision, wait Readiness) error {
	c := r.Cluster
	// A helm that was killed leaves a pending revision, which blocks every later one.
	// Once it is deleted, the next revision adopts its objects.
	if latest != nil && latest.Pending() {
		if err := r.Client.DeleteRevision(ctx, latest); err != nil {
			return err
		}
	}
	// helm gets a kubeconfig of its own, because the user may change the current context of the cluster's.
	admin, err := c.AdminKubeconfig()
	if err != nil {
		return err
	}
	dir, err := c.State.Scratch("helm-" + chart.Namespace + "-" + chart.Name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(c.State.Path(dir))
	program := helm.Program{Run: c.Run, Kubeconfig: c.State.Path(dir, "kubeconfig")}
	if err := os.WriteFile(program.Kubeconfig, admin, 0o600); err != nil {
		return err
	}
	r.Report.Status("Installing %s in the namespace %s", chart.Name, chart.Namespace)
	if wait == DoNotWait {
		return program.Install(ctx, r.Report, Release(chart), 0)
	}
	err = whileProgressing(ctx, engine.Poll{Every: c.Pace.Watch, Stall: c.StallTimeout()}, r.Client.PodProgress, func(ctx context.Context) error {
		return program.Install(ctx, r.Report, Release(chart), helmLimit)
	})
	if errors.Is(err, errStalled) {
		return engine.Failed("install the chart %s: %w", chart.Name, err).WithHint("see why with `kubectl -n %s describe pods`; then run again", chart.Namespace)
	}
	return err
}
