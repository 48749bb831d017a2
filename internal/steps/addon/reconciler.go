// Package addon is what the add-ons share. An add-on keeps objects in a running
// cluster, and has a folder of its own below this one. It writes its objects as
// embedded YAML (Template), and one function that goes through them in order
// (Reconciler). Step makes both halves of an engine.Step from that function.
package addon

import (
	"context"
	"errors"
	"fmt"

	"snowiz/internal/engine"
	"snowiz/internal/kube"
	"snowiz/internal/state"
	"snowiz/internal/steps/cluster"
)

// Reconciler is one pass through everything that an add-on wants. The same code
// serves to observe and to apply: an observing pass writes nothing, and ends with
// a Pending error at the first change or wait.
type Reconciler struct {
	Cluster *cluster.Cluster
	Client  *kube.Client     // nil until Connect
	Report  *engine.Reporter // nil in an observing pass

	step     string // its ID
	applying bool
	warnings []engine.Warning
	wanted   map[objectKey]bool // the objects that this pass has compared
}

// Pending ends an observing pass, and says what an applying pass would do first.
type Pending string

func (p Pending) Error() string { return string(p) }

// Step makes a step of a function that returns the step's one-line result once
// everything is as wanted. An error of engine.ClassRefused is reported as a conflict.
func Step(c *cluster.Cluster, id, title string, reconcile func(context.Context, *Reconciler) (string, error)) engine.Step {
	return engine.Step{
		ID: id, Title: title,
		Observe: func(ctx context.Context) (engine.Finding, error) {
			r := &Reconciler{Cluster: c, step: id}
			result, err := reconcile(ctx, r)
			switch todo, pending := errors.AsType[Pending](err); {
			case errors.As(err, new(unready)):
				return engine.Waiting("%s", todo), nil
			case pending:
				return engine.Todo("%s", todo), nil
			case err == nil:
				return engine.Done("%s", result).Warn(r.warnings...), nil
			case engine.ClassOf(err) == engine.ClassRefused:
				return engine.Conflict("%s", err).WithHint("%s", engine.HintOf(err)), nil
			}
			return engine.Finding{}, err
		},
		Apply: func(ctx context.Context, report *engine.Reporter) error {
			r := &Reconciler{Cluster: c, Report: report, step: id, applying: true}
			_, err := reconcile(ctx, r)
			report.Warn(r.warnings...)
			return err
		},
	}
}

// NoneWanted is the step of an add-on of which the answers ask nothing.
func NoneWanted(id, title string) engine.Step {
	return engine.Step{
		ID: id, Title: title,
		Observe: func(context.Context) (engine.Finding, error) { return engine.Unwanted("none wanted"), nil },
		Apply:   func(context.Context, *engine.Reporter) error { return nil },
	}
}

// Applying reports whether this pass may write.
func (r *Reconciler) Applying() bool { return r.applying }

// Connect sets Client. Until the install is complete, an observing pass ends here with todo.
func (r *Reconciler) Connect(todo string) error {
	return r.connectIf(r.Cluster.Phase().Installed(), todo)
}

// ConnectDuringInstall is Connect for an add-on that the install itself needs, such
// as a pod network. It only waits until the build has a kubeconfig.
func (r *Reconciler) ConnectDuringInstall(todo string) error {
	return r.connectIf(r.Cluster.HasBuildFile(state.Kubeconfig), todo)
}

func (r *Reconciler) connectIf(exists bool, todo string) (err error) {
	if !r.applying && !exists {
		return Pending(todo)
	}
	r.Client, err = r.Cluster.Kube()
	return err
}

// Change logs what it is about to do, and calls write. An observing pass ends here instead.
func (r *Reconciler) Change(what string, write func() error) error {
	if !r.applying {
		return Pending(what)
	}
	r.Report.Log("%s", what)
	return write()
}

// Warn adds a warning to the step's result. The hint may be empty.
func (r *Reconciler) Warn(hint, format string, args ...any) {
	r.warnings = append(r.warnings, engine.Warning{Text: fmt.Sprintf(format, args...), Hint: hint})
}

// Save changes the add-ons' facts. An observing pass ends here instead, with what.
func (r *Reconciler) Save(what string, change func(*state.Addons)) error {
	if !r.applying {
		return Pending(what)
	}
	return r.Cluster.State.Update(func(f *state.Facts) { change(&f.Addons) })
}
