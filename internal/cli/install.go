package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/state"
	"snowiz/internal/steps"
	"snowiz/internal/ui"
)

func applyCommand(a *app) *cobra.Command {
	return runFlags(a, &cobra.Command{
		Use: "apply FILE", Short: "Install what an answers file describes, or bring the cluster in line with it", Args: cobra.MaximumNArgs(1),
		Long: "Install what an answers file describes, or bring the cluster in line with it.\nIt never prompts: it is the same as snowiz --non-interactive FILE.",
		Example: `  snowiz apply answers.yaml
  snowiz apply answers.yaml --only storage   one step or group
  snowiz apply answers.yaml --yes            agree to a removal`,
		RunE: func(command *cobra.Command, args []string) error { return installFile(command.Context(), a, args) },
	})
}

func installFile(ctx context.Context, a *app, args []string) error {
	given, err := a.readFile(args)
	if err != nil {
		return err
	}
	return install(ctx, a, given)
}

// install runs, or resumes, the install that the answers describe.
func install(ctx context.Context, a *app, given input) error {
	// Bad input is refused before so much as a folder is made.
	name := given.resolved.Cluster.Name
	a.hints.about(name, a.savedPath(name))
	if given.path == "" || sameFolder(given.path, a.savedPath(name)) {
		a.hints.fromSaved()
	}
	before, err := a.store.OpenReadOnly(name)
	if err != nil {
		return err
	}
	if given, err = a.keepDNSKeys(given, before); err != nil {
		return err
	}
	if given, err = a.followVersion(ctx, given, before); err != nil {
		return err
	}
	if err := validateInstall(a, given, before); err != nil {
		return err
	}
	folder, err := a.store.Open(name, "an install")
	if err != nil {
		return err
	}
	defer folder.Close()
	if given, err = a.followVersion(ctx, given, folder); err != nil {
		return err
	}
	rb := a.newRunbook(given.resolved, folder)
	rb.PreviousDNS = given.previousDNS
	result, err := rb.Install(ctx, a.request(rb, given))
	if err == nil && result.ClusterChecked {
		err = offerRestart(ctx, a, rb, given)
	}
	if err == nil {
		printSummary(a, rb, result.ClusterChecked)
	}
	return err
}

// offerRestart asks whether to restart a cluster whose VMs get new memory or cores at their next start.
func offerRestart(ctx context.Context, a *app, rb *steps.Runbook, given input) error {
	if !a.canAsk() {
		return nil
	}
	pending := rb.PendingChanges(ctx)
	if pending == nil {
		return nil
	}
	a.console.ShowHeld() // after a restart they would be out of date
	restart, err := a.offer(ctx, "Restart the cluster now? It will be down for some minutes.", pending, false)
	if !restart {
		return err
	}
	return rb.Restart(ctx, a.request(rb, given))
}

func validateInstall(a *app, given input, folder *state.Cluster) error {
	rb := a.newRunbook(given.resolved, folder)
	return rb.Validate(a.request(rb, given))
}

// printSummary ends a run. Only one that has looked at the cluster says that it runs.
func printSummary(a *app, rb *steps.Runbook, checked bool) {
	if !rb.Phase().Installed() {
		a.console.Summary(ui.Summary{
			Title: "The selected steps are done",
			Notes: []string{"The cluster is not installed yet: run again without --only and --skip."},
		})
		return
	}
	if !checked {
		a.console.Summary(ui.Summary{
			Title: "The selected steps are done",
			Notes: []string{"The cluster itself was not checked: `snowiz status " + rb.State.Name + "` shows it."},
		})
		return
	}
	rows, notes := rb.Summary()
	summary := ui.Summary{Title: rb.Answers.Cluster.Domain() + " runs " + rb.Product(), Notes: notes, Fields: rb.Fields()}
	for _, row := range rows {
		summary.Rows = append(summary.Rows, ui.Row(row))
	}
	a.console.Summary(summary)
	a.demoFinished()
}

// request gives a run the flags, the answers and the terminal.
func (a *app) request(rb *steps.Runbook, given input) steps.Request {
	return steps.Request{
		Only: a.only, Skip: a.skip, Parallel: a.lab.Parallel(a.parallel), Demo: a.lab != nil,
		Unavailable: given.unavailable, Warnings: given.warnings, BackupRefusal: a.refuseRealBackup(rb.Answers),
		SaveAnswers: func() error { return given.save(rb.State) },
		EditAnswers: func(edit func(*answers.Draft) *answers.Draft) error { return editSaved(rb.State, edit) },
		AnswersFile: cmp.Or(given.path, "the answers just reviewed"),
		Confirm:     a.confirm, Offer: a.offer,
		Erase: func(ctx context.Context, question string, effects []string) error {
			return a.confirmErasure(ctx, rb.Answers.Cluster, question, effects)
		},
		Watch: func(ctx context.Context, job steps.Job) error { return a.watch(ctx, rb, job) },
		Note:  func(text string) { a.console.Note("%s", text) },
	}
}

// watch runs a job behind the panes, and keeps its events in the cluster's log.
func (a *app) watch(ctx context.Context, rb *steps.Runbook, job steps.Job) error {
	a.worked = true
	log := openLog(rb.State.Path(state.LogFile))
	defer log.close()
	defer rb.Close()
	defer rb.LinkKubeconfig()
	shown := ui.Job{Title: rb.Answers.Cluster.Domain(), Subtitle: rb.Product(), Steps: job.Steps, Leave: job.Leave}
	return a.console.Watch(ctx, shown, func(ctx context.Context, show func(engine.Event)) error {
		stream := engine.NewStream(a.console.Redact, log.append, show, tightenCollectorOnWork)
		if a.lab != nil {
			stream.OnStep = a.lab.BeginStep
		}
		return job.Work(ctx, stream)
	})
}
