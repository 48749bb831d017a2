package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
)

// The IDs of the steps that follow either distribution's install. They are a public contract.
const (
	CA           = "ca"
	RegistryDisk = "registry-disk"
	Registry     = "registry"
	Certificates = "certificates"
)

// addonSteps returns the steps that the answers ask for once the cluster runs,
// each needing all before it, so that --only cannot skip over a pending change of CA.
func (in *Install) addonSteps(after string) []engine.Step {
	var list []engine.Step
	needs := []string{after}
	add := func(wanted bool, step engine.Step) {
		if wanted {
			step.Needs = slices.Clone(needs)
			list, needs = append(list, step), append(needs, step.ID)
		}
	}
	add(in.wantsCA(), in.ca())
	add(in.wantsRegistryDisk(), in.registryDisk())
	add(in.Answers.Registry.Enabled || in.State.Facts().PKI.Registry, in.registry())
	add(in.wantsCA(), in.certificates())
	return list
}

// sweep goes once through all that a step wants, in order. The same code serves
// to observe and to apply: an observing sweep ends at the first change or wait.
type sweep struct {
	*Install
	client   *kube.Client // nil for a step that stays on the workstation
	applying bool
	report   *engine.Reporter
	warnings []engine.Warning
}

// gap ends an observing sweep, and says what an applying one would do first.
type gap string

func (g gap) Error() string { return string(g) }

// sweepStep makes a step of a function that returns the step's fact once all is
// as wanted. A Problem of ClassRefused is a conflict.
func (in *Install) sweepStep(id, title string, through func(*sweep, context.Context) (string, error)) engine.Step {
	return engine.Step{
		ID: id, Title: title,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			s := &sweep{Install: in}
			fact, err := through(s, ctx)
			switch todo, isGap := errors.AsType[gap](err); {
			case isGap:
				return engine.Todo("%s", todo), nil
			case err == nil:
				return engine.Done("%s", fact).Warn(s.warnings...), nil
			case engine.ClassOf(err) == engine.ClassRefused:
				return engine.Conflict("%s", err).WithHint("%s", engine.HintOf(err)), nil
			}
			return engine.Finding{}, err
		},
		Apply: func(ctx context.Context, r *engine.Reporter) error {
			s := &sweep{Install: in, applying: true, report: r}
			_, err := through(s, ctx)
			r.Warn(s.warnings...)
			return err
		},
	}
}

// connect gives the sweep its client. Until there is a cluster, all of the step is to do.
func (s *sweep) connect(all string) (err error) {
	if !s.applying && s.State.Facts().Completed.IsZero() {
		return gap(all)
	}
	s.client, err = s.kube()
	return err
}

// change is the only way in which a sweep writes.
func (s *sweep) change(what string, write func() error) error {
	if !s.applying {
		return gap(what)
	}
	s.report.Log("%s", what)
	return write()
}

// await waits until try succeeds. The hint is for when it never does.
func (s *sweep) await(ctx context.Context, hint string, try func(context.Context) error) error {
	if !s.applying {
		err := s.Net.Read(ctx, try)
		if err == nil || kube.RequestFailed(err) || ctx.Err() != nil {
			return err
		}
		return gap(fmt.Sprintf("wait: %s", err))
	}
	err := engine.Wait(ctx, s.report, engine.Poll{Every: s.Pace.Poll, Stall: s.stallTimeout()}, try)
	if err == nil || ctx.Err() != nil {
		return err
	}
	// The last reason may be Transient, which would start the whole wait again.
	return engine.Failed("%s", err.Error()).WithHint("%s; then run again to carry on", hint)
}

func (s *sweep) warn(hint, format string, args ...any) {
	s.warnings = append(s.warnings, engine.Warning{Text: fmt.Sprintf(format, args...), Hint: hint})
}

// own keeps whole objects as given. One of the same name that snowiz did not make is a conflict.
func (s *sweep) own(ctx context.Context, objects ...kube.Object) error {
	for _, o := range objects {
		difference, err := s.client.Compare(ctx, o)
		switch {
		case err != nil:
		case difference == kube.Foreign:
			err = engine.Refused("the cluster has a %s that snowiz did not make", o).WithHint("delete it, or set registry.enabled to false")
		case difference != kube.Same:
			err = s.change("apply "+o.String(), func() error { return s.client.Apply(ctx, o) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// amend keeps a few fields of an object that may be the user's, and reports whether it had to write.
func (s *sweep) amend(ctx context.Context, what string, fields kube.Object) (bool, error) {
	if there, err := s.client.Amended(ctx, fields); there || err != nil {
		return false, err
	}
	return true, s.change(what, func() error { return s.client.Amend(ctx, fields) })
}

func (s *sweep) namespace(ctx context.Context, name string) error {
	_, err := s.amend(ctx, "create the namespace "+name, kube.NewObject("v1", "Namespace", "", name, nil))
	return err
}
