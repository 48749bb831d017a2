package cli

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"snowiz/internal/engine"
	"snowiz/internal/steps"
)

func (a *app) planCommand() *cobra.Command {
	return a.runFlags(&cobra.Command{
		Use: "plan FILE", Short: "Run the checks and show what an install would change; write nothing", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			given, err := a.readFile(args)
			if err != nil {
				return err
			}
			in, err := a.imagine(given)
			if err == nil {
				given, err = callOffRebuild(command.Context(), in, given)
			}
			if err != nil {
				return err
			}
			arranged, err := a.arrange(in, given)
			if err != nil {
				return err
			}
			in.Yes = true // a plan shows the change that consent would allow; its check says that it needs it
			list := engine.Subset(in.Steps(nil), func(s engine.Step) bool { return s.ID != steps.Preflight && arranged.selected[s.ID] })
			var outcomes []engine.Outcome
			var wg sync.WaitGroup
			wg.Go(func() { outcomes = engine.RunChecks(command.Context(), arranged.checks, in.Pace.Check) })
			limited, cancel := context.WithTimeout(command.Context(), in.Pace.Check)
			defer cancel()
			plan, err := engine.Plan(limited, list)
			wg.Wait()
			if err := cmp.Or(err, command.Context().Err()); err != nil {
				return err
			}
			for _, w := range arranged.warnings {
				outcomes = append(outcomes, engine.Outcome{Check: "answers", Verdict: engine.VerdictWarn, Text: w.Text, Hint: w.Hint})
			}
			if err := a.console.Plan(outcomes, plan); err != nil {
				return err
			}
			if in.Refusal(outcomes) != nil || slices.ContainsFunc(plan, func(p engine.Planned) bool { return p.Status == engine.StatusConflict }) {
				return &reported{engine.Refused("an install would be refused").WithHint("mend what is marked, or leave a check out with --skip-check NAME")}
			}
			return nil
		},
	})
}

// reported is an error whose details are already on standard output.
type reported struct{ error }

func (r *reported) Unwrap() error { return r.error }
