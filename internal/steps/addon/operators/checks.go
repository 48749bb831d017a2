package operators

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/steps/cluster"
	"snowiz/internal/steps/stepid"
)

// Machine is the node that is to run the operators.
type Machine struct {
	Size    func(context.Context) (cores int, memory answers.Size, err error)
	Minimum func() (cores int, memory answers.Size) // without any operator
}

// pending returns the wanted operators that have not been seen to work yet.
func (s *Set) pending() []answers.Operator {
	return slices.DeleteFunc(slices.Clone(s.cluster.Answers.WantedOperators()), func(o answers.Operator) bool {
		made, _ := operator{s, o}.made()
		return made.Ready
	})
}

// NestingStep returns the step that is still to install Virtualization, or "".
func (s *Set) NestingStep() string {
	for _, o := range s.pending() {
		if isVirtualization(o.Name) {
			return stepid.Operator(o.Name)
		}
	}
	return ""
}

// Checks returns the checks of all wanted operators together.
func (s *Set) Checks(m Machine) []engine.Check {
	if len(s.cluster.Answers.WantedOperators()) == 0 {
		return nil
	}
	var steps []string
	for _, o := range s.pending() {
		steps = append(steps, stepid.Operator(o.Name))
	}
	check := func(name string, wanted bool, run func(context.Context) engine.Outcome) engine.Check {
		return engine.Check{Name: name, Steps: steps, Keys: []string{"operators", "storage.size"}, NotNeeded: steps == nil || !wanted, Run: run}
	}
	fromRedHat := slices.ContainsFunc(s.pending(), func(o answers.Operator) bool { return o.Catalog == "" || slices.Contains(ownCatalogs(), o.Catalog) })
	return []engine.Check{
		check("operator-capabilities", true, s.checkCapabilities),
		check("operator-registry", fromRedHat && s.cluster.Answers.Cluster.Distribution == answers.OpenShift, s.checkPullSecret),
		check("operator-size", true, func(ctx context.Context) engine.Outcome { return s.checkSize(ctx, m) }),
	}
}

func (s *Set) checkCapabilities(context.Context) engine.Outcome {
	lacking := slices.DeleteFunc([]string{"OperatorLifecycleManager", "marketplace"}, func(name string) bool { return !s.cluster.Answers.Lacks(name) })
	if len(lacking) == 0 {
		return engine.VerdictPass.Say("the cluster can install operators")
	}
	hint := "add that to image.capabilities"
	if s.cluster.Phase().Sealed() {
		hint = "enable that under spec.capabilities of the ClusterVersion, and then skip this check"
	}
	return engine.VerdictStop.Say("operators and storage need what the chosen capabilities leave out: %s", strings.Join(lacking, ", ")).WithHint("%s", hint)
}

// checkPullSecret looks at the running cluster's own pull secret, since that is the one that it uses.
func (s *Set) checkPullSecret(ctx context.Context) engine.Outcome {
	const registry = "registry.redhat.io"
	data, hint := []byte(s.cluster.Answers.Cluster.PullSecret.Reveal()), "download it afresh from https://console.redhat.com/openshift/install/pull-secret"
	if s.cluster.Phase().Installed() {
		client, err := s.cluster.Kube()
		if err != nil {
			return engine.VerdictNotChecked.Because(err)
		}
		stored, err := kube.Get[struct{ Data map[string][]byte }](ctx, client, kube.Core("secrets"), "openshift-config", "pull-secret")
		if err != nil {
			return engine.VerdictNotChecked.Because(err)
		}
		data, hint = stored.Data[".dockerconfigjson"], hint+", and run `oc -n openshift-config set data secret/pull-secret --from-file=.dockerconfigjson=FILE`"
	}
	var pullSecret struct{ Auths map[string]struct{} }
	if json.Unmarshal(data, &pullSecret) != nil {
		return engine.VerdictNotChecked.Say("the pull secret is not available")
	}
	_, present := pullSecret.Auths[registry]
	mirrored := slices.ContainsFunc(s.cluster.Answers.Image.Mirrors, func(m answers.Mirror) bool { return strings.HasPrefix(m.Source, registry) })
	if !present && !mirrored {
		return engine.VerdictStop.Say("the pull secret has no entry for %s, which holds OpenShift's catalogs and operators", registry).WithHint("%s", hint)
	}
	return engine.VerdictPass.Say("the cluster can log in to %s, or has a mirror of it", registry)
}

func (s *Set) checkSize(ctx context.Context, m Machine) engine.Outcome {
	cores, memory, err := m.Size(ctx)
	if err != nil {
		return engine.VerdictNotChecked.Say("it needs the existing VM")
	}
	fewest, least := m.Minimum()
	var extraCores float64
	titles := []string{s.cluster.Product()}
	for _, o := range s.cluster.Answers.WantedOperators() {
		if p := profileOf(o.Name); p.memory > 0 {
			extraCores, least, titles = extraCores+p.cores, least+p.memory, append(titles, p.title)
		}
	}
	if len(titles) == 1 {
		return engine.VerdictPass.Say("snowiz knows of no needs of these operators")
	}
	fewest += int(math.Ceil(extraCores))
	least, all := (least+answers.GiB-1)/answers.GiB*answers.GiB, strings.Join(titles, ", ")
	var f cluster.Faults
	if memory < least {
		f.Add(engine.VerdictStop, "give the VM "+least.String()+" or more, by vm.memory", "the VM has %s of memory, and %s is needed for %s", engine.Size(memory), engine.Size(least), all)
	}
	if cores < fewest {
		f.Add(engine.VerdictWarn, "raise vm.cores if pods stay Pending", "the VM has %d cores, and %d are advised for %s", cores, fewest, all)
	}
	return f.OrPass("%d cores and %s are enough for %s", cores, engine.Size(memory), all)
}
