package cli

import (
	"github.com/spf13/cobra"

	"snowiz/internal/engine"
)

func planCommand(a *app) *cobra.Command {
	return runFlags(a, &cobra.Command{
		Use: "plan FILE", Short: "Run the checks and show what an install would change; write nothing", Args: cobra.MaximumNArgs(1),
		Example: "  snowiz plan answers.yaml\n  snowiz plan answers.yaml --only dns",
		RunE: func(command *cobra.Command, args []string) error {
			given, err := a.readFile(args)
			if err != nil {
				return err
			}
			rb, err := a.openReadOnly(given)
			if err != nil {
				return err
			}
			if given, err = a.followVersion(command.Context(), given, rb.State); err != nil {
				return err
			}
			withKeys, err := a.keepDNSKeys(given, rb.State)
			if err != nil {
				return err
			}
			rb.PreviousDNS = withKeys.previousDNS
			plan, err := rb.Plan(command.Context(), a.request(rb, given))
			if err != nil {
				return err
			}
			if err := a.console.Plan(plan.Checks, plan.Steps); err != nil {
				return err
			}
			if plan.Refused {
				return &reported{engine.Refused("an install would be refused").WithHint("fix the problems above, or leave a check out with --skip-check NAME")}
			}
			return nil
		},
	})
}

// reported is an error whose details are already on standard output.
type reported struct{ error }

func (r *reported) Unwrap() error { return r.error }
