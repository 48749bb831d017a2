package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func (a *app) installFile(ctx context.Context, args []string) error {
	given, err := a.readFile(args)
	if err != nil {
		return err
	}
	return a.install(ctx, given)
}

// install runs, or resumes, the install that the answers describe.
func (a *app) install(ctx context.Context, given input) error {
	// Bad input is refused before so much as a folder is made.
	name := given.resolved.Cluster.Name
	peeked, err := a.store.OpenReadOnly(name)
	if err != nil {
		return err
	}
	if given, err = a.keepDNSKeys(given, peeked); err != nil {
		return err
	}
	if _, err := a.arrange(a.newInstall(given.resolved, peeked), given); err != nil {
		return err
	}
	cluster, err := a.store.Open(name, "an install")
	if err != nil {
		return err
	}
	defer cluster.Close()
	cluster.Hold()
	in := a.newInstall(given.resolved, cluster)
	if given, err = callOffRebuild(ctx, in, given); err != nil {
		return err
	}
	return a.converge(ctx, in, given)
}

// arrangement is what a run will do, once the flags and the state have had their say.
type arrangement struct {
	selected engine.Selection
	checks   []engine.Check
	warnings []engine.Warning
}

func (a *app) arrange(in *steps.Install, given input) (arranged arrangement, err error) {
	if err := cmp.Or(in.Backups().RefuseNested(), a.refuseRealBackup(in.Answers)); err != nil {
		return arranged, err
	}
	if arranged.selected, err = engine.Select(in.Steps(nil), a.only, a.skip); err != nil {
		return arranged, err
	}
	all := in.Checks()
	var names []string
	for _, check := range all {
		names = append(names, check.Name)
	}
	for _, name := range a.skipChecks {
		if !slices.Contains(names, name) {
			return arranged, engine.Invalid("there is no check %q", name).WithHint("choose from %s", strings.Join(names, ", "))
		}
	}
	// The checks guard whatever is selected; selected alone, they guard everything.
	guarded := arranged.selected
	if slices.Equal(a.only, []string{steps.Preflight}) {
		guarded = nil
	}
	if !slices.Contains(a.skip, steps.Preflight) {
		arranged.selected[steps.Preflight], arranged.checks = true, engine.SelectChecks(all, guarded, a.skipChecks)
	}
	if err := given.require(func(key string) bool { return in.Requires(guarded, key) }); err != nil {
		return arranged, err
	}
	arranged.warnings, err = in.Drift()
	arranged.warnings = append(arranged.warnings, given.warnings...)
	for _, p := range given.unavailable {
		if answers.OnChangeOf(p.Key) != answers.ApplyChange && in.State.Facts().Sealed() {
			arranged.warnings = append(arranged.warnings, engine.Warning{Text: p.Key + ": " + p.Text + "; only a rebuild would need it"})
		}
	}
	return arranged, err
}

// converge runs the steps on a locked cluster, and prints the summary. The caller
// holds the facts: neither they nor the answers are saved until the gate opens.
func (a *app) converge(ctx context.Context, in *steps.Install, given input) error {
	arranged, err := a.arrange(in, given)
	if err != nil {
		return err
	}
	if !arranged.selected.HasAny(steps.Backup, steps.FinalBackup) { // which would see it themselves
		if _, err := in.Backups().RefuseStale(ctx); err != nil {
			return err
		}
	}
	// A rebuild may have switched the VM off, and start works only once the call-off
	// is saved. So a run that calls one off looks at the cluster last, not first.
	gate := &steps.Gate{Selected: arranged.selected, Survey: in.State.Facts().Started() && !given.calledOff, Limit: in.Pace.Check, Open: func() error {
		if err := given.save(in.State); err != nil {
			return err
		}
		return in.State.Commit()
	}}
	wholeRun := arranged.selected.HasAny(steps.Installed, steps.API)
	if wholeRun && !in.State.Facts().Completed.IsZero() && !given.calledOff {
		gate.Require = in.ConfirmRunning
	}
	if err := in.State.Update(func(f *state.Facts) { f.Demo = a.lab != nil }); err != nil {
		return err
	}
	if err := in.EnsureIdentity(); err != nil {
		return err
	}
	list := gate.Guard(in.Steps(arranged.checks))
	err = a.watch(ctx, in, ui.Job{Steps: list, Leave: "the VM keeps installing"}, func(ctx context.Context, stream *engine.Stream) error {
		stream.Reporter(steps.Preflight).Warn(arranged.warnings...)
		// A resolver that an interrupted run may have left stopped comes before the checks, which need it.
		if resolverUnverified(in.State) {
			if err := in.State.Commit(); err != nil {
				return err
			}
			if err := in.SettleResolver(ctx, stream.Reporter(steps.LocalDNS)); err != nil {
				return err
			}
		}
		if !arranged.selected[steps.Preflight] {
			if err := gate.Pass(ctx, list); err != nil {
				return err
			}
		}
		err := engine.Run(ctx, list, stream, engine.Options{Selected: arranged.selected, Parallel: a.parallel, Pause: in.Net.Pause})
		if err == nil && wholeRun && given.calledOff {
			return in.ConfirmRunning(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	a.summarize(in, wholeRun)
	return nil
}

// resolverUnverified reports whether a run ended in the middle of a change to a firewall's resolver.
func resolverUnverified(cluster *state.Cluster) bool {
	return slices.ContainsFunc(cluster.Facts().DNS.Books, func(b state.DNSBook) bool { return b.Unverified != nil })
}

// summarize ends a run. Only one that has looked at the cluster says that it runs.
func (a *app) summarize(in *steps.Install, checked bool) {
	if in.State.Facts().Completed.IsZero() {
		a.console.Summary(ui.Summary{
			Title: "The selected steps are done",
			Notes: []string{"The cluster is not installed yet: run again without --only and --skip."},
		})
		return
	}
	if !checked {
		a.console.Summary(ui.Summary{
			Title: "The selected steps are done",
			Notes: []string{"The cluster itself was not checked: `snowiz status " + in.State.Name + "` shows it."},
		})
		return
	}
	rows, notes := in.Summary()
	summary := ui.Summary{Title: in.Answers.Cluster.Domain() + " runs " + in.Product(), Notes: notes}
	for _, row := range rows {
		summary.Rows = append(summary.Rows, ui.Row(row))
	}
	a.console.Summary(summary)
	a.demoFinished()
}

// watch runs work behind the panes, and keeps its events in the cluster's log.
func (a *app) watch(ctx context.Context, in *steps.Install, job ui.Job, work func(context.Context, *engine.Stream) error) error {
	a.worked = true
	log := openLog(in.State.Path(state.LogFile))
	defer log.close()
	defer in.Close()
	job.Title, job.Subtitle = in.Answers.Cluster.Domain(), in.Product()
	return a.console.Watch(ctx, job, func(ctx context.Context, show func(engine.Event)) error {
		stream := engine.NewStream(a.console.Redact, log.append, show)
		if a.lab != nil {
			stream.OnStep = a.lab.BeginStep
		}
		return work(ctx, stream)
	})
}

// run is watch for a plain list of steps.
func (a *app) run(ctx context.Context, in *steps.Install, list []engine.Step) error {
	return a.watch(ctx, in, ui.Job{Steps: list}, func(ctx context.Context, stream *engine.Stream) error {
		return engine.Run(ctx, list, stream, engine.Options{Pause: in.Net.Pause})
	})
}
