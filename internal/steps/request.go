package steps

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"snowiz/internal/answers"
	"snowiz/internal/engine"
	"snowiz/internal/steps/stepid"
)

// Request is what a command gives to a run: its flags, what is known of its answers, and its terminal.
type Request struct {
	Only, Skip  []string // step IDs and groups
	Parallel    int      // the most steps to run at once; 0 is no limit
	Demo        bool     // the world is simulated
	DryRun      bool     // a destroy only works out what it would do
	AnswersFile string   // where the answers were read from

	// Unavailable lists the answers whose file or variable could not be read.
	Unavailable answers.Problems
	Warnings    []engine.Warning // about the answers
	// BackupRefusal is why the command does not allow the answers' backup.dir, or nil.
	BackupRefusal error
	// SaveAnswers writes the answers into the cluster's folder.
	SaveAnswers func() error

	// Confirm asks before something that cannot be taken back. A refusal is its error.
	Confirm func(ctx context.Context, question string, effects []string) error
	// Erase is Confirm for the loss of a cluster's data, for which a person types its name.
	Erase func(ctx context.Context, question string, effects []string) error
	// Offer asks about something optional. With --yes, or with nobody to ask, the answer is unattended.
	Offer func(ctx context.Context, question string, lines []string, unattended bool) (bool, error)
	// EditAnswers saves what its argument makes of the saved answers.
	EditAnswers func(func(*answers.Draft) *answers.Draft) error
	// Watch runs a job, and shows its events.
	Watch func(context.Context, Job) error
	Note  func(text string)
}

// Job is work whose events are shown.
type Job struct {
	Steps []engine.Step
	Leave func() string // what would go on if the user left now, or ""; it may be nil
	Work  func(context.Context, *engine.Stream) error
}

// runList runs a list of steps that has no checks.
func runList(ctx context.Context, rb *Runbook, req Request, list []engine.Step) error {
	return req.Watch(ctx, Job{Steps: list, Work: func(ctx context.Context, stream *engine.Stream) error {
		return engine.Run(ctx, list, stream, engine.Options{Parallel: req.Parallel, Pause: rb.Net.Pause})
	}})
}

// scope is what an install will do, once the request and the state are taken into account.
type scope struct {
	selected engine.Selection
	checks   []engine.Check
	warnings []engine.Warning
}

// Validate returns what is wrong with a request for an install. It looks only at the answers and the state.
func (rb *Runbook) Validate(req Request) error {
	_, err := rb.scopeOf(req)
	return err
}

func (rb *Runbook) scopeOf(req Request) (s scope, err error) {
	if err := cmp.Or(rb.Backups.RefuseNested(), req.BackupRefusal, rb.RefuseHalfReverted()); err != nil {
		return s, err
	}
	list, checks := rb.Steps(nil), rb.Checks()
	if s.selected, err = engine.Select(list, req.Only, req.Skip); err != nil {
		return s, err
	}
	if err := refuseUnknownChecks(checks, rb.SkipChecks); err != nil {
		return s, err
	}
	// The checks guard whatever is selected. If only they are selected, they guard everything.
	guarded := s.selected
	if slices.Equal(req.Only, []string{stepid.Preflight}) {
		guarded = nil
	}
	if !slices.Contains(req.Skip, stepid.Preflight) {
		s.selected[stepid.Preflight] = true
		s.checks = engine.SelectChecks(checks, guarded, rb.SkipChecks)
	}
	if err := requireFor(req.Unavailable, list, guarded); err != nil {
		return s, err
	}
	s.warnings, err = rb.CompareFrozen()
	s.warnings = slices.Concat(s.warnings, req.Warnings, rb.Precautions())
	if upgrade := rb.State.View().Upgrade; upgrade != nil && rb.Phase().Installed() {
		s.warnings = append(s.warnings, engine.Warning{Text: "an upgrade is unfinished", Hint: "`snowiz upgrade " + rb.State.Name + " --to " + upgrade.To + "` carries on with it"})
	}
	for _, p := range req.Unavailable {
		if answers.OnChangeOf(p.Key) != answers.ApplyChange && rb.Phase().Sealed() {
			s.warnings = append(s.warnings, engine.Warning{Text: p.Key + ": " + p.Text + "; only a rebuild would need it"})
		}
	}
	return s, err
}

func refuseUnknownChecks(checks []engine.Check, named []string) error {
	var names []string
	for _, check := range checks {
		names = append(names, check.Name)
	}
	for _, name := range named {
		if !slices.Contains(names, name) {
			return engine.Invalid("there is no check %q", name).WithHint("choose from %s", strings.Join(names, ", "))
		}
	}
	return nil
}
