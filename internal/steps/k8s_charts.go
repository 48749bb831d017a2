package steps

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
)

func (in *Install) charts() engine.Step { return in.chartsStep(Charts, "Charts", in.chartsThat(false)) }

func (in *Install) chartsThat(provideDNS bool) []answers.Chart {
	return slices.DeleteFunc(slices.Clone(in.Answers.Kubernetes.Charts), func(c answers.Chart) bool { return c.ProvidesDNS != provideDNS })
}

func (in *Install) chartProvidesDNS() bool {
	network := in.Answers.Kubernetes.NetworkChart
	return len(in.chartsThat(true)) > 0 || network != nil && network.ProvidesDNS
}

func helmRelease(c answers.Chart) helm.Release {
	return helm.Release{Name: c.Name, Namespace: c.Namespace, Chart: c.Chart, Repo: c.Repo, Version: c.Version, Values: c.Values}
}

// chartsStep installs charts in their order, and upgrades those that changed.
func (in *Install) chartsStep(id, title string, charts []answers.Chart) engine.Step {
	var names []string
	for _, c := range charts {
		names = append(names, c.Name)
	}
	step := engine.Step{ID: id, Title: title, Apply: func(ctx context.Context, r *engine.Reporter) error {
		for _, c := range charts {
			// Parts of a pod network may not become ready until there is DNS.
			if err := in.installChart(ctx, r, c, id != PodNetwork); err != nil {
				return err
			}
		}
		return nil
	}}
	step.Observe = in.observeCluster("install "+strings.Join(names, ", "), func(ctx context.Context, client *kube.Client) (engine.Finding, error) {
		var work []string
		for _, c := range charts {
			switch found, _, err := judgeChart(ctx, client, c); {
			case err != nil || found.Status == engine.StatusConflict:
				return found, err
			case found.Status == engine.StatusTodo:
				work = append(work, found.Why)
			}
		}
		if len(work) > 0 {
			return engine.Todo("%s", strings.Join(work, ", ")), nil
		}
		return engine.Done("%s", strings.Join(names, ", ")), nil
	})
	if len(charts) == 0 {
		step.Observe = noneWanted
	}
	return step
}

func noneWanted(context.Context) (engine.Finding, error) { return engine.Unwanted("none wanted"), nil }

// judgeChart reads Helm's own record, so that a run with nothing to do needs no helm.
func judgeChart(ctx context.Context, client *kube.Client, c answers.Chart) (engine.Finding, *kube.Revision, error) {
	inputs, err := helmRelease(c).Inputs()
	if err != nil {
		return engine.Finding{}, nil, err
	}
	latest, err := client.LatestRevision(ctx, c.Namespace, c.Name)
	switch {
	case err != nil || latest == nil:
		return engine.Todo("install %s", c.Name), nil, err
	case latest.Metadata.Labels[helm.InputsLabel] == "":
		return engine.Conflict("the namespace %s has a release %s that snowiz did not install", c.Namespace, c.Name).
			WithHint("give the chart another name, or remove that release with `helm uninstall`"), latest, nil
	case latest.Metadata.Labels[helm.InputsLabel] != inputs || latest.Status() != "deployed":
		return engine.Todo("upgrade %s", c.Name), latest, nil
	}
	return engine.Done("%s", c.Name), latest, nil
}

func (in *Install) installChart(ctx context.Context, r *engine.Reporter, c answers.Chart, wait bool) error {
	client, err := in.kube()
	if err != nil {
		return err
	}
	found, latest, err := judgeChart(ctx, client, c)
	if err != nil || found.Status != engine.StatusTodo {
		return err
	}
	// A killed helm leaves a revision that blocks every later one. The next adopts its objects.
	if latest != nil && latest.Pending() {
		if err := client.Forget(ctx, latest); err != nil {
			return err
		}
	}
	// helm would follow the current context, which is the user's to change.
	admin, err := in.AdminKubeconfig()
	if err != nil {
		return err
	}
	dir, err := in.State.Scratch("helm-" + c.Namespace + "-" + c.Name)
	if err != nil {
		return err
	}
	defer os.RemoveAll(in.State.Path(dir))
	program := helm.Program{Run: in.Run, Kubeconfig: in.State.Path(dir, "kubeconfig")}
	if err := os.WriteFile(program.Kubeconfig, admin, 0o600); err != nil {
		return err
	}
	r.Status("Installing %s in the namespace %s", c.Name, c.Namespace)
	if !wait {
		return program.Install(ctx, r, helmRelease(c), 0)
	}
	err = whileProgressing(ctx, engine.Poll{Every: in.Pace.Watch, Stall: in.stallTimeout()}, client.PodProgress, func(ctx context.Context) error {
		return program.Install(ctx, r, helmRelease(c), helmLimit)
	})
	if errors.Is(err, errStalled) {
		return engine.Failed("install the chart %s: %w", c.Name, err).WithHint("see why with `kubectl -n %s describe pods`; then run again", c.Namespace)
	}
	return err
}
